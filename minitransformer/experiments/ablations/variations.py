"""The rows of Table 3, most with a counterpart for a small model, and four more."""

from dataclasses import dataclass
from typing import Any

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.runs.architecture import TRANSFORMER, Architecture


def unscaled_attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    """Equation 1 without its sqrt(d_k)."""
    return ops.softmax(ops.mask_scores(q @ k.T, allowed=allowed)) @ v


def rate_without_warmup(step: int, d_model: int, warmup: int) -> float:
    """Equation 3, at its peak from the first step.

    Setting warmup=0 would also raise the peak, by sqrt(warmup), and so change two things.
    """
    return float((d_model * max(step, warmup)) ** -0.5)


UNSCALED = Architecture("unscaled", pieces={"scaled_dot_product_attention": unscaled_attention})
COLD_START = Architecture("no-warmup", pieces={"learning_rate": rate_without_warmup})


@dataclass(frozen=True)
class Variation:
    name: str
    group: str  # the paper's letter
    small: dict[str, Any] | None  # the change, scaled to the small model; None leaves it out
    paper: dict[str, Any] | None
    published: tuple[float, float] | None = None  # perplexity and BLEU on newstest2013
    architecture: Architecture = TRANSFORMER
    label: str = ""  # where the settings do not say it
    against: str = "base"
    averaged: bool = False  # the run that it is compared with, with its last checkpoints averaged

    def changes(self, size: str) -> dict[str, Any] | None:
        return self.paper if size == "paper" else self.small

    def describe(self, size: str) -> str:
        return self.label or ", ".join(f"{k}={v}" for k, v in (self.changes(size) or {}).items())


def alike(name: str, group: str, change: dict[str, Any], *more: Any, **named: Any) -> Variation:
    return Variation(name, group, change, change, *more, **named)


VARIATIONS = [
    alike("base", "", {}, (4.92, 25.8), label="base"),
    Variation("heads-one", "A", {"heads": 1}, {"heads": 1}, (5.29, 24.9)),
    Variation("heads-half", "A", None, {"heads": 4}, (5.00, 25.5)),
    Variation("heads-double", "A", None, {"heads": 16}, (4.91, 25.8)),
    Variation("heads-fourfold", "A", {"heads": 16}, {"heads": 32}, (5.01, 25.4)),
    Variation("keys-quarter", "B", {"d_k": 4}, {"d_k": 16}, (5.16, 25.1)),
    Variation("keys-half", "B", None, {"d_k": 32}, (5.01, 25.4)),
    Variation("layers-fewest", "C", {"layers": 1}, {"layers": 2}, (6.11, 23.7)),
    Variation("layers-fewer", "C", None, {"layers": 4}, (5.19, 25.3)),
    Variation("layers-more", "C", None, {"layers": 8}, (4.88, 25.5)),
    Variation("width-half", "C", {"d_model": 32}, {"d_model": 256}, (5.75, 24.5)),
    Variation("width-double", "C", {"d_model": 128}, {"d_model": 1024}, (4.66, 26.0)),
    Variation("inner-half", "C", None, {"d_ff": 1024}, (5.12, 25.4)),
    Variation("inner-double", "C", {"d_ff": 512}, {"d_ff": 4096}, (4.75, 26.2)),
    alike("dropout-none", "D", {"dropout": 0.0}, (5.77, 24.6)),
    alike("dropout-double", "D", {"dropout": 0.2}, (4.95, 25.5)),
    alike("smoothing-none", "D", {"smoothing": 0.0}, (4.67, 25.3)),
    Variation("smoothing-double", "D", None, {"smoothing": 0.2}, (5.47, 25.7)),
    alike("learned-positions", "E", {"positions": "learned"}, (4.92, 25.7)),
    alike("no-scaling", "", {}, architecture=UNSCALED, label="no sqrt(d_k)"),
    alike("no-warmup", "", {}, architecture=COLD_START, label="no warm-up"),
    alike("pre-norm", "", {"norm": "pre"}),
    # Averaging removes the noise of a rate that is still high, so it is tried without a cooldown.
    Variation("no-cooldown", "", {"cooldown": 0.0}, None),
    Variation(
        "averaging",
        "",
        {"cooldown": 0.0},
        None,
        label="cooldown=0.0, averaged",
        against="no-cooldown",
        averaged=True,
    ),
    Variation("averaging", "", None, {}, label="averaged", averaged=True),
]


def variations(size: str) -> list[Variation]:
    return [each for each in VARIATIONS if each.changes(size) is not None]
