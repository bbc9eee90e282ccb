"""A head as two matrices: QK, which says where it reads, and OV, which says what it writes.

The names are those of Elhage et al. (2021). The four matrices of the paper are not unique, since
any invertible R can be inserted between W_Q and W_K, or W_V and W_O. Their two products are.
"""

import math
from dataclasses import dataclass

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import to_host
from minitransformer.experiments.heads.naming import Head, sublayer_of
from minitransformer.nn import Transformer


@dataclass(frozen=True, eq=False)
class Circuits:
    """On the host, in float64. W_K's bias is absent: it adds the same to all scores of a query."""

    qk: np.ndarray  # (D, D), W_Q W_K^T / sqrt(d_k)
    qk_bias: np.ndarray  # (D,), b_Q W_K^T / sqrt(d_k): what every query looks for
    ov: np.ndarray  # (D, D), W_V W_O
    ov_bias: np.ndarray  # (D,), b_V W_O: what is written whatever is read

    def pattern(self, x: np.ndarray, memory: np.ndarray, *, causal: bool = False) -> np.ndarray:
        """The head's attention weights. x: (T, D), memory: (S, D) -> (T, S)"""
        scores = (x @ self.qk + self.qk_bias) @ memory.T
        allowed = np.tri(len(x), dtype=bool) if causal else np.ones(1, bool)
        return np.asarray(ops.softmax(ops.mask_scores(Tensor(scores), allowed=allowed)).data)

    def output(self, pattern: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """Its term of the sub-layer's output, which is their sum plus W_O's bias. -> (T, D)"""
        return pattern @ memory @ self.ov + self.ov_bias


def circuits(model: Transformer, head: tuple[str, int, int]) -> Circuits:
    """Of the head (kind, layer, number)."""
    head, config = Head._make(head), model.config
    weights = {
        name: to_host(weight.data).astype(float)
        for name, weight in sublayer_of(model, head).parameters().items()
    }
    keys, values = head.span(config.key_width), head.span(config.value_width)
    to_scores = weights["key.weight"][:, keys].T / math.sqrt(config.key_width)
    to_output = weights["output.weight"][values]
    return Circuits(
        qk=weights["query.weight"][:, keys] @ to_scores,
        qk_bias=weights["query.bias"][keys] @ to_scores,
        ov=weights["value.weight"][:, values] @ to_output,
        ov_bias=weights["value.bias"][values] @ to_output,
    )


def directions(matrix: np.ndarray, share: float = 0.9) -> int:
    """How many singular values it takes to make up this share of the matrix's sum of squares."""
    squares = np.cumsum(np.linalg.svd(matrix, compute_uv=False) ** 2)
    return int(np.searchsorted(squares, share * squares[-1])) + 1
