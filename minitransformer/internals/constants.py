"""Constants that a piece computes once, such as the sinusoids."""

from typing import Any

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.backend import array_module


class Computed(Tensor):
    """function(*arguments), and the override that was in force when it was computed."""

    def __init__(self, function: pieces.Function, *arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        self.override = pieces.stand_ins().get(function.__name__)
        self.values = function(*arguments)
        super().__init__(self.values)


def beside(weight: Tensor, other: Tensor) -> Tensor:
    """`other`. If it is Computed: with the weight's device and dtype, and by the piece in force."""
    if not isinstance(other, Computed):
        return other
    xp = array_module(weight.data)
    if pieces.stand_ins().get(other.function.__name__) not in (None, other.override):
        return Tensor(xp.asarray(other.function(*other.arguments), weight.dtype))
    if array_module(other.data) is not xp or other.dtype != weight.dtype:
        other.data = xp.asarray(other.values, weight.dtype)
    return other
