"""Exercise 11.6: beam search (section 6.1). About 45 minutes.

Each sentence begins with one hypothesis, of score 0, about to read START. For length = 1, 2, ...

1. Step the decoder, and take the 2 * beam best continuations, without banned_tokens(length).
2. A candidate has ended if its token is END, or if length is its sentence's limit. Its final
   score is its log-probability / length_penalty(length, alpha). Remember each sentence's best.
3. The `beam` best candidates that have not ended go on. Tell the decoder which each extends.
4. Stop when no sentence has a live hypothesis that can still win.

    decoder.step(tokens)           integers (B, K) -> logits (B, K, V). At first K is 1.
    decoder.select(rows, parents)  go on with these rows (B',), numbered afresh from 0, and in each
                                   with copies of these hypotheses (B', K'). Give integer arrays.

You may drop the sentences that are done, or keep all B rows to the end. Every row needs the same
number of hypotheses: fill up with ones whose score is -inf.

Check it with course.check("11.6") in the chapter.
"""

import numpy as np

from minitransformer.data.tokenizer import END
from minitransformer.nn.layout import START
from minitransformer.search import Decoder
from minitransformer.search.beam import best_continuations, can_still_win, length_penalty
from minitransformer.search.greedy import banned_tokens


def beam_search(decoder: Decoder, limits: np.ndarray, beam: int, alpha: float) -> list[list[int]]:
    """Each sentence's best output, without START or END. limits: (B,), the most tokens of each."""
    raise NotImplementedError
