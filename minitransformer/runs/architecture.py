"""What kind of model a run trains. All but the paper's are in language/ and experiments/."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from minitransformer.data.corpus import Corpus
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.pieces import Table, piece


@piece
def build(config: ModelConfig, seed: int) -> Any:
    """A new model. `train --model FILE` replaces this with the file's own."""
    return Transformer(config, seed)


@dataclass(frozen=True)
class Architecture:
    """A run's config holds the name, so that its weights are never run as another kind."""

    name: str
    # From sizes and a seed, a Module with a Transformer's `config` and `loss`.
    build: Callable[[ModelConfig, int], Any] = build
    pieces: Table = field(default_factory=dict)  # such as its own start_decoding
    vocabulary: Callable[[Corpus], Tokenizer] | None = None  # in place of byte-pair encoding
    settings_in_use: Mapping[str, Any] = field(default_factory=dict)  # changed once it is trained


TRANSFORMER = Architecture("transformer")
LANGUAGE_MODEL_NAME = "language model"
