"""Exercise 10.3: the learning rate (section 5.3, equation 3). About 10 minutes.

Plain Python numbers.

Check it with course.check("10.3") in the chapter.
"""


def learning_rate(step: int, d_model: int, warmup: int) -> float:
    """A linear rise for warmup steps, then a fall with the inverse square root of the step.

    The first step is number 1. warmup may be 0: then the fall begins at once.
    """
    raise NotImplementedError
