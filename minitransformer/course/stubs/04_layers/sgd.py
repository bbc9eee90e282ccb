"""Exercise 4.4: stochastic gradient descent (section 5.3 improves on it). About 10 minutes.

    weight.data   the array of its values, which you may change
    weight.grad   the array that every backward() adds to, or None if none has reached it.
                  You may assign to it, None included.

Check it with course.check("4.4") in the chapter.
"""

from minitransformer.autograd import Tensor


def sgd_step(parameters: dict[str, Tensor], rate: float) -> None:
    """Move each weight against its gradient, by rate times that gradient.

    A weight with no gradient stays as it is. The loop that calls you does nothing but this:

        loss(model).backward()
        sgd_step(model.parameters(), rate)
    """
    raise NotImplementedError
