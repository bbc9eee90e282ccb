"""The models compared, and their budgets. All other settings are a preset's."""

from dataclasses import dataclass
from typing import Any

from minitransformer.experiments.baselines import flops
from minitransformer.experiments.baselines.convolutional import CONVOLUTIONAL
from minitransformer.experiments.baselines.recurrent import RECURRENT
from minitransformer.runs.architecture import TRANSFORMER, Architecture


@dataclass(frozen=True)
class Contender:
    name: str
    architecture: Architecture
    products: flops.Products
    shapes: dict[str, dict[str, Any]]  # for each size that it runs in, to match parameter counts


def shapes(quick: dict[str, Any], full: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"quick": quick, "recorded": full, "long": full}


CONTENDERS = (
    Contender("transformer", TRANSFORMER, flops.transformer_products, shapes({"d_ff": 64}, {})),
    Contender(
        "recurrent",
        RECURRENT,
        flops.recurrent_products,
        shapes({"layers": 1, "d_ff": 32}, {"layers": 1, "d_ff": 128}),
    ),
    Contender(
        "convolutional",
        CONVOLUTIONAL,
        flops.convolutional_products,
        shapes(
            {"layers": 3, "d_ff": 30, "positions": "learned"},
            {"layers": 3, "d_ff": 120, "positions": "learned"},
        ),
    ),
)
# It has no trials. As in Table 3, it takes the rate of the Transformer that it varies.
ONE_HEAD = Contender("one-head", TRANSFORMER, flops.transformer_products, {"long": {"heads": 1}})
FINALISTS = (*CONTENDERS, ONE_HEAD)


@dataclass(frozen=True)
class Stage:
    flops: float  # what each run may spend
    warmup: float  # the share of its steps over which the rate rises to its peak
    validations: int


@dataclass(frozen=True)
class Terms:
    """Each model has a trial at each peak rate, and its final runs at the best of them."""

    settings: dict[str, Any]
    peak_rates: tuple[float, ...]
    trial: Stage | None  # without trials, all take the first rate
    final: Stage
    test_sentences: int | None = None  # all
    preset: str = "small"
    seeds: tuple[int, ...] = (0,)  # of the final runs; trials take the first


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
    # Muon gets much nearer to convergence than Adam does. There are no trials, since short ones
    # favour a higher rate than a long run can use.
    "long": Terms(
        {"vocab_size": 8000, "dropout": 0.1, "alpha": 0.6},
        peak_rates=(0.01,),
        trial=None,
        final=Stage(3e13, warmup=1 / 40, validations=6),
        preset="fast",
        seeds=(0, 1, 2),
    ),
}
