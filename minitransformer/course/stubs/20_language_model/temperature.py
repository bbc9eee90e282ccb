"""Exercise 20.4: temperature. About 10 minutes.

Work on plain NumPy arrays, with np.exp. A temperature may be as small as 0.001, and a logit may be
-inf, for a token that must never be drawn. Leave the input as it is.

Check it with course.check("20.4") in the chapter.
"""

import numpy as np


def tempered_softmax(logits: np.ndarray, temperature: float) -> np.ndarray:
    """The softmax of the logits divided by the temperature.

    At a temperature of 0, the largest logit has probability 1: the first, if there is a tie.
    logits: (V,) floats -> (V,) floats
    """
    raise NotImplementedError
