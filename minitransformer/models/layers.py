"""The layers that several published architectures have, and the paper's model does not."""

from typing import Any, TypeVar

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.nn import Embedding, Linear, Module, Noise, Residual, Scope
from minitransformer.nn.attention import attention, with_cache
from minitransformer.nn.embedding import output_logits
from minitransformer.nn.layout import START

M = TypeVar("M", bound=Module)

# By their names in config.json. Its plain "gelu" is the exact form, which ours is not.
ACTIVATIONS = {"relu": ops.relu, "silu": ops.silu, "swish": ops.silu}
ACTIVATIONS |= {"gelu_new": ops.gelu, "gelu_pytorch_tanh": ops.gelu}


def assemble(kind: type[M], **parts: Any) -> M:
    """One of the library's layers with these parts, in place of those that it would make."""
    layer = kind.__new__(kind)
    vars(layer).update(parts)
    return layer


def pre_norm(norm: Module) -> Residual:
    return assemble(Residual, norm=norm, pre_norm=True)


@op
def rms_norm(x: Array, gain: Array, *, eps: float) -> tuple[Array, Backward]:
    """Layer norm with no mean and no bias (Zhang and Sennrich, 2019). x: (N, D), gain: (D,)"""
    inv_rms = 1 / array_module(x).sqrt((x * x).mean(axis=-1, keepdims=True) + eps)
    x_hat = x * inv_rms

    def backward(dy: Array) -> tuple[Array, Array]:
        dx_hat = dy * gain
        via_rms = x_hat * (dx_hat * x_hat).mean(axis=-1, keepdims=True)
        return (dx_hat - via_rms) * inv_rms, (dy * x_hat).sum(axis=0)

    return x_hat * gain, backward


class RMSNorm(Module):
    def __init__(self, gain: Tensor, eps: float) -> None:
        self.gain, self.eps = gain, eps

    def __call__(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.gain, eps=self.eps)


@with_cache
def relative_attention(
    q: Tensor, k: Tensor, v: Tensor, *, scope: Scope, heads: int, bias: Tensor
) -> Tensor:
    """Attention with a bias on each score, by the key's position minus the query's.

    bias: (2 F + 1, H), for the offsets -F to F; keys further away take the first or last row.

    Equation 1 has no bias, and it is the one that a learner writes. But q . k + b[j] is
    [q, b] . [k, e] if e is 1 at j alone. So each query gets its S biases as further features, and
    each key its position, one-hot.
    """
    xp, places, farthest = array_module(q.data), scope.keys.real.shape[1], len(bias) // 2
    offsets = xp.arange(places) - scope.queries.positions[:, None]
    biases = bias[offsets.clip(-farthest, farthest) + farthest].transpose(0, 2, 1)  # (N, H, S)
    one_hot = (xp.arange(places) == scope.keys.positions[:, None, None]).astype(k.dtype)
    one_hot = Tensor(xp.broadcast_to(one_hot, (len(k), heads, places)))

    def widened(x: Tensor, more: Tensor) -> Tensor:
        return ops.concatenate([x.reshape(len(x), heads, -1), more], 2).reshape(len(x), -1)

    # `attention` divides by the root of the new width, and only q . k by that of the old one.
    width = q.shape[1] // heads
    q = widened(q / width**0.5, biases) * (width + places) ** 0.5
    return attention(q, widened(k, one_hot), v, scope=scope, heads=heads)


class GatedFeedForward(Module):
    """Equation 2 with any activation, and perhaps a gate for its inner layer (Shazeer, 2020)."""

    def __init__(
        self, activation: str, inner: Linear, outer: Linear, gate: Linear | None = None
    ) -> None:
        self.activation, self.inner, self.outer, self.gate = activation, inner, outer, gate

    def __call__(self, x: Tensor) -> Tensor:
        activate = ACTIVATIONS[self.activation]
        if self.gate is None:
            return self.outer(activate(self.inner(x)))
        return self.outer(activate(self.gate(x)) * self.inner(x))


class PublishedEmbedding(Embedding):
    """An Embedding whose START is a token, and whose output projection `head` may not be tied."""

    def __init__(
        self,
        table: Tensor,
        head: Tensor,
        start: int,
        places: Any = None,
        scale: float = 1.0,
        output_scale: float = 1.0,
        output_bias: Tensor | None = None,
    ) -> None:
        self.table, self.head, self.start, self.places = table, head, start, places
        self.scale, self.output_scale, self.output_bias = scale, output_scale, output_bias

    def __call__(self, ids: Array, positions: Array, noise: Noise) -> Tensor:
        x = self.table[array_module(ids).where(ids == START, self.start, ids)] * self.scale
        if self.places is not None:
            x = x + self.places[positions]
        return ops.dropout(x, rate=noise.rate, key=noise.next_key())

    def logits(self, x: Tensor) -> Tensor:
        logits = output_logits(x * self.output_scale, self.head)
        return logits if self.output_bias is None else logits + self.output_bias
