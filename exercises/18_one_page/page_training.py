"""Exercise 18.7: Adam and the training loop (section 5.3). About 25 minutes.

Adam has beta1 = 0.9, beta2 = 0.98 and eps = 1e-9. The learning rate is equation 3, with steps
counted from 1. The checks compare your first steps with the library's, and then have your model
learn one batch by heart.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.7") in the chapter.
"""

import numpy as np


def fit(
    weights: dict[str, np.ndarray],
    heads: int,
    batches: list[tuple[np.ndarray, np.ndarray]],
    warmup: int,
    smoothing: float,
) -> tuple[dict[str, np.ndarray], list[float]]:
    """Take one step on each (source, target), which are as in exercise 18.6.

    -> the trained weights as arrays, and each step's loss from before its update
    """
    raise NotImplementedError
