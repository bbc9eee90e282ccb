"""Same result as nn.layers.add_dropped, a pre-norm model's residual sum, in one pass each way."""

from minitransformer.autograd import Backward, Tensor
from minitransformer.autograd.tensor import apply
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.dropout import Dropout
from minitransformer.kernels.cuda.launcher import dense, kernel
from minitransformer.kernels.cuda.precision import by_reference, cast, precision, unfit
from minitransformer.randomness import Key


def dropped(update: Array, dropout: Dropout, added_to: Array | None = None) -> Array:
    y = card().empty(update.shape, update.dtype)
    kernel("residual", "add_dropped", y.dtype).over(y.size, y, added_to, update, y.size, *dropout)
    return y


def add_dropped(x: Tensor, update: Tensor, *, rate: float, key: Key | None) -> Tensor:
    broadcast = "its inputs differ in shape" if x.shape != update.shape else ""
    if reason := unfit([x, update], []) or broadcast:
        return by_reference("add_dropped", reason, x, update, rate=rate, key=key)
    dropout = Dropout.of(rate, key)

    def add_dropped(rows: Array, change: Array) -> tuple[Array, Backward]:
        def backward(dy: Array) -> tuple[Array, Array]:
            return dy, dy if dropout.seed is None else dropped(dense(dy), dropout)

        return dropped(change, dropout, rows), backward

    return apply(add_dropped, cast(x, precision().between), cast(update, precision().between))
