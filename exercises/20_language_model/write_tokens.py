"""Exercise 20.8: the generation loop. About 15 minutes.

You are given the model as one function, next_logits(context), from a list of ids to the (V,) logits
of the token after them. Call it once for each new token.

next_token_probabilities(logits, sampling) applies top-k, the temperature and top-p. Draw from its
result with rng.choice(V, p=...). slide_context(context, token, max_length) is the library's
version of exercise 20.7.

Check it with course.check("20.8") in the chapter.
"""

from collections.abc import Callable

import numpy as np

from minitransformer.language.decoding import slide_context
from minitransformer.search.sampling import Sampling, next_token_probabilities


def write_tokens(
    next_logits: Callable[[list[int]], np.ndarray],
    prompt: list[int],
    count: int,
    max_length: int,
    sampling: Sampling,
    rng: np.random.Generator,
) -> list[int]:
    """`count` new ids, without the prompt. The prompt fits the model, and may be empty."""
    raise NotImplementedError
