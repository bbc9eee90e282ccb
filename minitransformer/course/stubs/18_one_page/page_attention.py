"""Exercise 18.2: attention on your own tensors (equation 1). About 25 minutes.

Give your tensors a softmax and a way to swap two axes, and write attention with them. Your
autograd then finds its gradients. Scores in the thousands must neither overflow nor get past the
mask. Every query has at least one allowed key.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.2") in the chapter.
"""

import numpy as np


def attention_and_gradients(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, allowed: np.ndarray, dy: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The output y of attention, and the gradients of (y * dy).sum(): y, dq, dk, dv.

    q, dy: (..., T, d), k, v: (..., S, d), allowed: booleans that broadcast to (..., T, S)
    """
    raise NotImplementedError
