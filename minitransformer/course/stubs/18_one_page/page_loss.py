"""Exercise 18.6: the loss and every gradient (section 5.4). About 30 minutes.

Each target ends with the id 1, and is padded with -1. Make the decoder's prefix from it, with
the start of exercise 18.5. The wanted distribution gives smoothing / V to every token, and
1 - smoothing more to the right one. Logits may be in the thousands.

This is the first test of the rules that you added in 18.4. Gradients are compared from the output
backward, so a wrong rule lies between the weight that is named and the loss.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.6") in the chapter.
"""

import numpy as np


def loss_and_gradients(
    weights: dict[str, np.ndarray],
    heads: int,
    source: np.ndarray,
    target: np.ndarray,
    smoothing: float,
) -> tuple[float, dict[str, np.ndarray]]:
    """The cross-entropy, averaged over the real target tokens, and its gradient by each weight.

    source: (B, S) ids, target: (B, T) ids
    """
    raise NotImplementedError
