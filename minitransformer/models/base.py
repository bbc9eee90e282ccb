"""What a published architecture offers. Once built, it is used as the paper's model is."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar

from minitransformer.autograd import Tensor
from minitransformer.models.config import Config, require
from minitransformer.models.weights import Weights
from minitransformer.nn import Batch, ModelConfig, Module, Noise, Scope, Transformer


class Published(Module):
    """A subclass gives the settings below, `sizes`, and a constructor that makes its layers."""

    MODEL_TYPE: ClassVar[str]  # as in config.json
    SUPPORTED: ClassVar[dict[str, list[Any]]] = {}  # the values that each setting may have
    TABLES: ClassVar[tuple[str, ...]]  # the names that the embedding matrix may be saved under
    TIED_BY_DEFAULT = True
    PREFIX = ""  # of the weights' names, which some files leave out

    pretrained = True
    config: ModelConfig

    def __init__(self, config: Config, weights: Weights) -> None:
        raise NotImplementedError

    @classmethod
    def check(cls, config: Config) -> None:
        """Refuse a setting that this file does not implement."""
        for setting, values in cls.SUPPORTED.items():
            require(setting, config.get(setting, values[0]), values)

    @staticmethod
    def sizes(config: Config) -> dict[str, Any]:
        """Its sizes and dropout, by the names that `--set` has for them."""
        raise NotImplementedError

    @staticmethod
    def directions(config: Config) -> list[tuple[str, str]]:
        """The pairs of languages that it is known to translate, the default first."""
        return []

    @staticmethod
    def task_prefix(languages: tuple[str, str] | None, vocabulary: Collection[str]) -> str:
        """What goes before each source to ask for these languages."""
        return ""


class EncoderDecoder(Published, Transformer):
    """It sets a Transformer's `embedding`, `encoder`, `decoder` and their two last norms."""


class DecoderOnly(Published):
    """It sets a language model's `embedding`, `layers` and last `norm`."""

    embedding: Any
    layers: list[Any]
    norm: Callable[[Tensor], Tensor]

    def __call__(self, batch: Batch, noise: Noise) -> Tensor:
        layout = batch.prefix.layout
        x = self.embedding(batch.prefix.ids, layout.positions, noise)
        for layer in self.layers:
            x = layer(x, Scope(layout, layout, causal=True), noise)
        return self.norm(x)

    logits: Any = Transformer.logits
    loss: Any = Transformer.loss
