"""From token ids to vectors, and from vectors back to tokens, with one matrix (section 3.4)."""

import math
from types import SimpleNamespace

import numpy as np

from minitransformer import ops, pieces
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.nn.config import ModelConfig
from minitransformer.nn.fusing import built_in, fusable
from minitransformer.nn.layers import Noise
from minitransformer.nn.layout import START
from minitransformer.nn.module import Module, parameter
from minitransformer.pieces import piece
from minitransformer.randomness import Key


@piece
def sinusoids(length: int, width: int) -> np.ndarray:
    """Positional encodings: sinusoids whose frequency falls from left to right (section 3.5).

    -> (length, width), with sines in the even columns and cosines in the odd ones
    """
    columns = np.arange(width)
    angles = np.arange(length)[:, None] / 10_000 ** (2 * (columns // 2) / width)
    return np.where(columns % 2 == 0, np.sin(angles), np.cos(angles))


@piece
def embed(
    table: Tensor, places: Tensor, *, ids: Array, positions: Array, rate: float, key: Key | None
) -> Tensor:
    """Dropout(token embedding * sqrt(D) + positional encoding). START's embedding is zero.

    table: (V, D), places: (max_length, D), ids and positions: (N,) -> (N, D)
    """
    tokens = table[ids] * (ids != START)[:, None]
    x = tokens * math.sqrt(table.shape[1]) + places[positions]
    return ops.dropout(x, rate=rate, key=key)


@piece
def output_logits(x: Tensor, table: Tensor) -> Tensor:
    """Score each token by how well its embedding matches x. x: (N, D), table: (V, D) -> (N, V)"""
    return x @ table.T


@built_in
class Embedding(Module):
    """The embedding matrix `table`, which is also the output projection, and the positions."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        # Small enough for logits; times sqrt(D), as large as the positions.
        deviation = config.d_model**-0.5
        self.table = parameter(rng.normal(0, deviation, (config.vocab_size, config.d_model)))
        if config.positions == "learned":  # Table 3, row E; as large at first as a sinusoid
            self.places = parameter(rng.normal(0, 0.5**0.5, (config.max_length, config.d_model)))
        else:
            self.sinusoids = sinusoids(config.max_length, config.d_model)
            self.places = Tensor(self.sinusoids)
            self.made = SimpleNamespace(places=self.places, by=pieces.stand_ins().get("sinusoids"))

    def __call__(self, ids: Array, positions: Array, noise: Noise) -> Tensor:
        rate, key, places = noise.rate, noise.next_key(), self.position_rows()
        return embed(self.table, places, ids=ids, positions=positions, rate=rate, key=key)

    def logits(self, x: Tensor) -> Tensor:
        """The score of every token. x: (N, D) -> (N, V)"""
        return output_logits(x, self.table)

    @fusable("output_loss", "table")
    def loss(self, x: Tensor, *, labels: Array, smoothing: float) -> Tensor:
        """The loss of predicting labels (N,) from x (N, D), summed over the tokens."""
        return ops.cross_entropy(self.logits(x), labels=labels, smoothing=smoothing)

    def position_rows(self) -> Tensor:
        """`places`. Sinusoids are no weight, so here they follow the weights' device and dtype."""
        if not hasattr(self, "made") or self.places is not self.made.places:  # learned, or a user's
            return self.places
        xp, dtype = array_module(self.table.data), self.table.dtype
        if pieces.stand_ins().get("sinusoids") not in (None, self.made.by):  # replaced since then
            return Tensor(xp.asarray(sinusoids(*self.sinusoids.shape), dtype))
        if array_module(self.places.data) is not xp or self.places.dtype != dtype:
            self.places.data = xp.asarray(self.sinusoids, dtype)
        return self.places


@piece
def output_loss(x: Tensor, table: Tensor, *, labels: Array, smoothing: float) -> Tensor:
    """Embedding.loss on bare weights, the form that kernels have. The model runs the method."""
    return ops.cross_entropy(output_logits(x, table), labels=labels, smoothing=smoothing)
