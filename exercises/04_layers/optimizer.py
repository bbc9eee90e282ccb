"""Exercise 4.6: Adam for a whole model (section 5.3). About 15 minutes.

adam_update does the arithmetic for one array, and keeps no state. Write the class that keeps
its state between steps. As in 4.4, a weight has `.data` and `.grad`. You may use np.zeros_like, and

    adam_update(weights, gradient, mean, square, step=step, rate=rate, **PAPER)

Check it with course.check("4.6") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.optim import adam_update

PAPER = {"beta1": 0.9, "beta2": 0.98, "eps": 1e-9}


class ModelAdam:
    """Used like this, and every backward() reaches every weight:

    adam = ModelAdam(model.parameters())
    for batch in batches:
        loss(model, batch).backward()
        adam.step(rate)
    """

    def __init__(self, parameters: dict[str, Tensor]) -> None:
        raise NotImplementedError

    def step(self, rate: float) -> None:
        raise NotImplementedError
