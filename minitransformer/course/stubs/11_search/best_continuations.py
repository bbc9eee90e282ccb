"""Exercise 11.3: one step of the beam (section 6.1). About 20 minutes.

`to_host(ops.log_softmax(Tensor(logits)).data)` gives log-probabilities as a new NumPy array, even
from a GPU. After that, NumPy is all you need: see np.argsort and np.take_along_axis.

Check it with course.check("11.3") in the chapter.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, to_host


def best_continuations(
    logits: Array, scores: np.ndarray, count: int, banned: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest ways to add a token to any hypothesis of each sentence, best first.

    logits: (B, K, V), for the next token of each of K hypotheses
    scores: (B, K), their log-probabilities so far, which may be -inf
    banned: ids whose candidates score -inf. The other tokens' probabilities stay as they were.
    -> the new scores, the hypotheses that they extend (0 .. K-1), and the tokens that they add,
    each (B, count), or (B, K * V) if there are no more than that
    """
    raise NotImplementedError
