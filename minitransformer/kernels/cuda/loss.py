"""Same results as nn.embedding.output_logits and output_loss, in one (N, V) buffer.

The logits are turned into their own gradient by the pass that finds the loss. What arrives from
above, a single number on the device, is applied to the (N, D) operands instead.
"""

from minitransformer.autograd import Backward, Tensor
from minitransformer.autograd.tensor import apply, is_recording
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.embed import as_indices
from minitransformer.kernels.cuda.gradients import add_weight_gradient, gradient_buffer
from minitransformer.kernels.cuda.launcher import FLOAT32, THREADS, blocks, kernel
from minitransformer.kernels.cuda.precision import by_reference, cast, converted, precision, unfit
from minitransformer.kernels.cuda.products import product
from minitransformer.ops.arguments import checked_labels

LIFT = 1024.0  # keeps small probabilities above the range where float16 loses digits
PITCH = 64  # rows of logits begin at multiples of this, whatever the vocabulary


def scaled(x: Array, factor: Array) -> Array:
    y = card().empty(x.shape, x.dtype)
    kernel("loss", "scale", x.dtype).over(x.size, y, x, factor, x.size)
    return y


def output_logits(x: Tensor, table: Tensor) -> Tensor:
    if reason := unfit([x], [table]):
        return by_reference("output_logits", reason, x, table)

    def output_logits(rows: Array, embeddings: Array) -> tuple[Array, Backward]:
        embeddings = converted(embeddings, rows.dtype)
        logits = card().empty((len(rows), len(embeddings)), FLOAT32)

        def backward(dy: Array) -> tuple[Array, None]:
            dy = converted(dy, rows.dtype)
            add_weight_gradient(table, dy, rows)
            return product(dy, embeddings), None

        return product(rows, embeddings, "b", out=logits), backward

    return apply(output_logits, cast(x, precision().products), table)


def output_loss(x: Tensor, table: Tensor, *, labels: Array, smoothing: float) -> Tensor:
    labels = checked_labels(labels, (*x.shape[:-1], table.shape[0]), smoothing, card().xp)
    if reason := unfit([x], [table]):
        return by_reference("output_loss", reason, x, table, labels=labels, smoothing=smoothing)

    def output_loss(rows: Array, embeddings: Array) -> tuple[Array, Backward]:
        tokens, vocabulary, empty = len(rows), len(embeddings), card().empty
        embeddings, pitch = converted(embeddings, rows.dtype), PITCH * blocks(vocabulary, PITCH)
        padded = empty((tokens, pitch), rows.dtype)
        logits = product(rows, embeddings, "b", out=padded[:, :vocabulary])
        losses, loss = empty(tokens, FLOAT32), empty((), FLOAT32)
        # Large blocks for long rows: the fewer rows are under way, the more stay in the cache.
        threads = min(512, 32 * blocks(vocabulary, 1024))
        numbers = vocabulary, pitch, smoothing, LIFT if is_recording() else 0
        kernel("loss", "cross_entropy", rows.dtype)(
            tokens, threads, losses, padded, as_indices(labels), *numbers
        )
        kernel("loss", "sum_all")(1, THREADS, loss, losses, tokens)

        def backward(dy: Array) -> tuple[Array, None]:
            dy, dtable = card().xp.asarray(dy), gradient_buffer(table)
            product(logits, scaled(rows, dy), "a", out=dtable, add=True, scale=1 / LIFT)
            return scaled(product(logits, embeddings, scale=1 / LIFT), dy), None

        return loss, backward

    return apply(output_loss, cast(x, precision().products), table)
