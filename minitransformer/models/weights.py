"""From a published model's weights to our layers, and back.

An architecture's constructor asks for each weight by its published name and shape, and gets zeros.
What it asked for is the map that `read` and `write` follow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.internals.flat import Parameter
from minitransformer.messages import UserError
from minitransformer.models.config import Config
from minitransformer.models.layers import PublishedEmbedding, RMSNorm, assemble
from minitransformer.nn import LayerNorm, Linear, Module

HEAD = "lm_head.weight"


class Source(NamedTuple):
    """Where one of our weights lies in a published array."""

    name: str
    shape: tuple[int, ...]
    view: Callable[[np.ndarray], np.ndarray]
    by_token: bool  # the view has a row for each token, so it is renumbered


class Weights:
    def __init__(self, config: Config, table: str, width: int) -> None:
        self.config, self.table, self.width = config, table, width
        self.sources: dict[int, Source] = {}  # by the id of the weight

    def take(
        self,
        name: str,
        *shape: int,
        view: Callable[[np.ndarray], np.ndarray] = np.asarray,
        by_token: bool = False,
    ) -> Tensor:
        """The weight that is this view of a published array."""
        ours = view(np.broadcast_to(np.float32(0), shape)).shape
        weight = Parameter(np.zeros(ours, np.float32), requires_grad=True)
        self.sources[id(weight)] = Source(name, shape, view, by_token)
        return weight

    def linear(self, name: str, d_in: int, d_out: int, bias: bool = True) -> Linear:
        """PyTorch stores W as (d_out, d_in). A layer without a bias gets a constant zero."""
        weight = self.take(f"{name}.weight", d_out, d_in, view=np.transpose)
        b = self.take(f"{name}.bias", d_out) if bias else Tensor(np.zeros(d_out, np.float32))
        return assemble(Linear, weight=weight, bias=b)

    def layer_norm(self, name: str) -> LayerNorm:
        gain, bias = (self.take(f"{name}.{part}", self.width) for part in ("weight", "bias"))
        return assemble(LayerNorm, gain=gain, bias=bias)

    def rms_norm(self, name: str, eps: float, width: int | None = None) -> RMSNorm:
        return RMSNorm(self.take(f"{name}.weight", width or self.width), eps)

    def embedding(self, start: int, **options: Any) -> PublishedEmbedding:
        """`start` is the published id of the token that the decoder begins with."""
        shape = self.config["vocab_size"], self.width
        table = self.take(self.table, *shape, by_token=True)
        head = table if self.config["tied"] else self.take(HEAD, *shape, by_token=True)
        return PublishedEmbedding(table, head, int(self.config.our_ids()[start]), **options)

    def read(self, model: Module, published: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
        """The model's weights by our names, in float32, from the arrays of these names."""
        ours = {}
        for name, weight in model.all_weights().items():
            source = self.sources[id(weight)]
            if (array := published(source.name)).shape != source.shape:
                raise UserError(
                    f"{source.name} has shape {array.shape}, but config.json gives {source.shape}."
                )
            array = source.view(array)
            array = array[self.config.published_ids()] if source.by_token else array
            ours[name] = np.ascontiguousarray(array, np.float32)
        return ours

    def write(self, model: Module, ours: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The inverse of `read`."""
        published: dict[str, np.ndarray] = {}
        for name, weight in model.all_weights().items():
            source = self.sources[id(weight)]
            array = published.setdefault(source.name, np.zeros(source.shape, np.float32))
            rows = self.config.published_ids() if source.by_token else slice(None)
            source.view(array)[rows] = ours[name]
        return published
