"""Exercise 14.5: one gradient from several GPUs (section 5.2). About 10 minutes.

Check it with course.check("14.5") in the chapter.
"""

import numpy as np


def combine_ranks(gradients: list[np.ndarray], tokens: list[int]) -> np.ndarray:
    """The gradient of the mean loss per token of the whole batch. -> (P,), in the inputs' dtype

    gradients[r]: (P,), the gradient of rank r's mean loss over its own tokens[r] target tokens.
    A rank may have had no tokens. Its mean is 0 / 0, so its gradient is all NaN.
    At least one rank had some. Leave the inputs as they are.
    """
    raise NotImplementedError
