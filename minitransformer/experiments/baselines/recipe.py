"""The models compared, and their budgets. All other settings are the `small` preset's."""

from dataclasses import dataclass
from typing import Any

from minitransformer.experiments.baselines import flops
from minitransformer.experiments.baselines.convolutional import CONVOLUTIONAL
from minitransformer.experiments.baselines.recurrent import RECURRENT
from minitransformer.runs.architecture import TRANSFORMER, Architecture


@dataclass(frozen=True)
class Contender:
    architecture: Architecture
    products: flops.Products
    shapes: dict[str, dict[str, Any]]  # for each size, settings that match the parameter counts

    @property
    def name(self) -> str:
        return self.architecture.name


CONTENDERS = (
    Contender(TRANSFORMER, flops.transformer_products, {"quick": {"d_ff": 64}, "recorded": {}}),
    Contender(
        RECURRENT,
        flops.recurrent_products,
        {"quick": {"layers": 1, "d_ff": 32}, "recorded": {"layers": 1, "d_ff": 128}},
    ),
    Contender(
        CONVOLUTIONAL,
        flops.convolutional_products,
        {
            "quick": {"layers": 3, "d_ff": 30, "positions": "learned"},
            "recorded": {"layers": 3, "d_ff": 120, "positions": "learned"},
        },
    ),
)


@dataclass(frozen=True)
class Stage:
    flops: float  # what each run may spend
    warmup: float  # the share of its steps over which the rate rises to its peak
    validations: int


@dataclass(frozen=True)
class Terms:
    """Each model has a trial at each peak rate, and its final run at the best of them."""

    settings: dict[str, Any]
    peak_rates: tuple[float, ...]
    trial: Stage | None  # without trials, all take the first rate
    final: Stage
    test_sentences: int | None = None  # all


TERMS = {
    "quick": Terms(
        {"vocab_size": 600, "d_model": 32, "batch_tokens": 384, "max_length": 48, "threads": 1},
        peak_rates=(0.015,),
        trial=None,
        final=Stage(6e9, warmup=1 / 6, validations=2),
        test_sentences=20,
    ),
    "recorded": Terms(
        {},
        peak_rates=(0.002, 0.004, 0.008),
        trial=Stage(1e12, warmup=1 / 3, validations=1),
        final=Stage(8e12, warmup=1 / 6, validations=8),
    ),
}
