"""Same result as nn.attention.multi_head_attention, as one node of the graph.

- Projections of the same input are one product, whose heads the kernels read where they lie.
- The kernels work on packed rows, 16 at a time, so a short sentence costs no more than its own
  length. They never store the weights; the backward pass works them out again.
- The backward pass is one launch, so the rows that it reads twice are still in the cache.
- The query and value biases are added as rows are read. The key bias shifts a whole row of
  scores, which softmax ignores, so it is left out and its gradient is zero.
"""

from typing import Any

from minitransformer.autograd import Backward, Tensor
from minitransformer.autograd.tensor import apply
from minitransformer.backend import Array
from minitransformer.bare_weights import unchanged
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.gradients import gradient_buffer, input_gradient
from minitransformer.kernels.cuda.launcher import FLOAT32, blocks, dense, kernel
from minitransformer.kernels.cuda.linear import add_affine_gradients, affine, product_and_sums
from minitransformer.kernels.cuda.precision import (
    add_apart,
    by_reference,
    cast,
    converted,
    precision,
    side_by_side,
    unfit,
)
from minitransformer.kernels.cuda.products import product
from minitransformer.nn import MultiHeadAttention, Scope
from minitransformer.nn.cache import cache_for
from minitransformer.pieces import REFERENCES

TILE = 16
WIDEST_HEAD = 128
SHARED_BYTES = 48 << 10  # what a block may declare


def parameters_of(layer: MultiHeadAttention) -> list[Tensor]:
    projections = (layer.query, layer.key, layer.value, layer.output)
    return [tensor for each in projections for tensor in (each.weight, each.bias)]


def built_in_projections(layer: MultiHeadAttention) -> bool:
    return all(map(unchanged, (layer.query, layer.key, layer.value, layer.output)))


def head_widths(layer: MultiHeadAttention) -> dict[str, int]:
    keys, values = layer.key.bias.shape[0], layer.value.bias.shape[0]
    return {"D_K": keys // layer.heads, "D_V": values // layer.heads}


def unfit_heads(layer: MultiHeadAttention) -> str:
    if any(width % 8 or width > WIDEST_HEAD for width in head_widths(layer).values()):
        return f"a head's width is not a multiple of 8 up to {WIDEST_HEAD}"
    return ""


def warps_of_block(widths: dict[str, int], itemsize: int) -> int:
    """Each warp has two tiles of each width in shared memory."""
    row_bytes = sum(TILE * blocks(width, TILE) * itemsize + 16 for width in widths.values())
    return min(4, SHARED_BYTES // (2 * TILE * row_bytes))


class Heads:
    """The kernels, bound to projected rows. In self-attention q and kv are one array."""

    def __init__(self, layer: MultiHeadAttention, scope: Scope, q: Array, kv: Array) -> None:
        self.scope, self.q, self.kv, self.heads = scope, q, kv, layer.heads
        self.widths = head_widths(layer)
        queries, keys = scope.queries, scope.keys
        if (len(queries.cells), len(keys.cells), len(keys.starts)) != (
            len(q), len(kv), len(queries.starts)
        ):  # fmt: skip
            raise ValueError(f"the scope does not describe {len(q)} queries and {len(kv)} keys")
        self.arguments = (
            *(q, kv, layer.query.bias.data, layer.value.bias.data),
            *(queries.starts, queries.lengths, keys.starts, keys.lengths),
            *(len(keys.starts), self.heads, q.shape[1], kv.shape[1]),
            self.heads * self.widths["D_K"] if q is kv else 0,
            *(scope.causal, self.widths["D_K"] ** -0.5),
        )

    def launch(self, name: str, longest: int, *arrays: Array) -> None:
        sentences = len(self.scope.queries.starts)
        tiles, warps = blocks(longest, TILE), warps_of_block(self.widths, self.q.itemsize)
        kernel("attention", name, self.q.dtype, **self.widths, WARPS=warps)(
            blocks(sentences * self.heads * tiles, warps),
            32 * warps,
            *arrays,
            *self.arguments,
            tiles,
        )

    def forward(self) -> Array:
        self.y = card().empty((len(self.q), self.heads * self.widths["D_V"]), self.q.dtype)
        self.log_totals = card().empty((len(self.q), self.heads), FLOAT32)
        self.launch("attend", self.scope.queries.rows.shape[1], self.y, self.log_totals)
        return self.y

    def backward(self, dy: Array) -> tuple[Array, Array]:
        dq = card().empty(self.q.shape, dy.dtype)
        dkv = dq if self.q is self.kv else card().empty(self.kv.shape, dy.dtype)
        longest = max(self.scope.queries.rows.shape[1], self.scope.keys.rows.shape[1])
        self.launch("attend_backward", longest, dq, dkv, dy, self.y, self.log_totals)
        return dq, dkv


def add_joined_gradients(
    weights: list[Tensor], x: Array, dy: Array, dbq: Array | None, dbv: Array
) -> None:
    joined = card().empty((x.shape[1], dy.shape[1]), FLOAT32)
    product_and_sums(x, dy, joined, dbq, dbv, add=False)
    add_apart(joined, [gradient_buffer(weight) for weight in weights])


def multi_head_attention(
    layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope
) -> Tensor:
    if cache_for(scope.keys) or not built_in_projections(layer):
        return REFERENCES["multi_head_attention"](layer, x, memory, scope)
    parameters = parameters_of(layer)
    if reason := unfit([x, memory], parameters) or unfit_heads(layer):
        return by_reference("multi_head_attention", reason, layer, x, memory, scope)
    wq, bq, wk, _, wv, bv, wo, bo = parameters
    dtype, alone = precision().products, x is memory
    x = cast(x, dtype)
    memory = x if alone else cast(memory, dtype)
    x_node, memory_node = x.node, memory.node

    def multi_head_attention(rows: Array, memory_rows: Array, *_: Array) -> tuple[Array, Backward]:
        joined = [wq, wk, wv] if alone else [wk, wv]
        to_kv = side_by_side([weight.data for weight in joined], dtype)
        to_q = to_kv if alone else converted(wq.data, dtype)
        kv = product(memory_rows, to_kv)
        heads = Heads(layer, scope, kv if alone else product(rows, to_q), kv)
        context, to_output = heads.forward(), converted(wo.data, dtype)

        def backward(dy: Array) -> tuple[Any, ...]:
            dy = dense(dy)
            add_affine_gradients(wo, bo, context, dy)
            dq, dkv = heads.backward(product(dy, to_output, "b"))
            if any(each.node for each in (*joined, bq, bv)):
                dbq = gradient_buffer(bq) if alone else None
                add_joined_gradients(joined, memory_rows, dkv, dbq, gradient_buffer(bv))
            dx = None
            if not alone:
                add_affine_gradients(wq, bq, rows, dq)
                dx = input_gradient(x_node, dq, to_q)
            return dx, input_gradient(memory_node, dkv, to_kv), *[None] * len(parameters)

        return affine(context, to_output, bo.data), backward

    return cast(apply(multi_head_attention, x, memory, *parameters), precision().between)
