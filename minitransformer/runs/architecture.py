"""What kind of model a run trains. All but the paper's are in language/ and experiments/."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minitransformer.autograd import no_grad
from minitransformer.data.corpus import SPLIT_VERSION, Corpus
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.kernels.devices import Device
from minitransformer.kernels.portability import Trial
from minitransformer.kernels.verify import small_batch
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.pieces import Table, piece
from minitransformer.search import beam_search, greedy_search, start_decoding


@piece
def build(config: ModelConfig, seed: int) -> Any:
    """A new model. `train --model FILE` replaces this with the file's own."""
    return Transformer(config, seed)


def try_scoring(model: Any, device: Device) -> None:
    with no_grad():
        model.loss(small_batch(model, device.xp))


def try_searching(model: Any, device: Device) -> None:
    source, limits = small_batch(model, device.xp).source, np.array([2, 3])
    with no_grad():
        greedy_search(start_decoding(model, source), limits)
        beam_search(start_decoding(model, source), limits, 2, 0.6)


@dataclass(frozen=True)
class Architecture:
    """A run's config holds the name, so that its weights are never run as another kind."""

    name: str
    # From sizes and a seed, a Module with a Transformer's `config` and `loss`.
    build: Callable[[ModelConfig, int], Any] = build
    pieces: Table = field(default_factory=dict)  # such as its own start_decoding
    vocabulary: Callable[[Corpus], Tokenizer] | None = None  # in place of byte-pair encoding
    settings_in_use: Mapping[str, Any] = field(default_factory=dict)  # changed once it is trained
    trials: tuple[Trial, ...] = (try_scoring, try_searching)  # of a user's code, on a GPU
    split_version: int = SPLIT_VERSION


TRANSFORMER = Architecture("transformer")
LANGUAGE_MODEL_NAME = "language model"
