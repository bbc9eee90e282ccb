"""From token ids to vectors, and from vectors back to tokens, with one matrix (section 3.4)."""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.internals.constants import Computed, beside
from minitransformer.nn.config import ModelConfig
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


class Embedding(Module):
    """The embedding matrix `table`, which is also the output projection, and the positions."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        # Small enough for logits; times sqrt(D), as large as the positions.
        deviation = config.d_model**-0.5
        self.table = parameter(rng.normal(0, deviation, (config.vocab_size, config.d_model)))
        if config.positions == "learned":  # Table 3, row E; as large at first as a sinusoid
            self.places = parameter(rng.normal(0, 0.5**0.5, (config.max_length, config.d_model)))
        else:  # a constant table, which is not learned
            self.places = Computed(sinusoids, config.max_length, config.d_model)

    def __call__(self, ids: Array, positions: Array, noise: Noise) -> Tensor:
        places = beside(self.table, self.places)  # on the table's device, and in its dtype
        rate, key = noise.rate, noise.next_key()
        return embed(self.table, places, ids=ids, positions=positions, rate=rate, key=key)

    def logits(self, x: Tensor) -> Tensor:
        """The score of every token. x: (N, D) -> (N, V)"""
        return output_logits(x, self.table)

    @piece("output_loss", "table")
    def loss(self, x: Tensor, *, labels: Array, smoothing: float) -> Tensor:
        """The loss of predicting labels (N,) from x (N, D), summed over the tokens."""
        return ops.cross_entropy(self.logits(x), labels=labels, smoothing=smoothing)
