"""Is one system better than another, or only luckier with this test set, or with its seeds?

For the first, sacreBLEU's paired bootstrap (Koehn, 2004) scores both on 1,000 resamplings of the
sentences. For the second, a t-test compares the scores of several seeds.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# The test holds every resampling's counts at once, which takes 72 kB a sentence.
MAX_SENTENCES = 10_000


@dataclass(frozen=True)
class Estimate:
    score: float
    margin: float  # half the width of the 95% confidence interval
    # How often chance alone gives so large a difference from the baseline, which itself has None.
    p_value: float | None
    sd: float | None = None  # over seeds
    seeds: list[float] | None = None  # the score of each


def paired_bootstrap(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], tokenizer: str
) -> list[tuple[str, list[Estimate]]]:
    """For BLEU, then chrF: the signature and each system's estimate. System 0 is the baseline."""
    from sacrebleu import BLEU, CHRF
    from sacrebleu.significance import PairedTest

    metrics = {
        "BLEU": BLEU(tokenize=tokenizer, force=True, references=references),
        "chrF2": CHRF(references=references),
    }
    named = [(str(number), lines) for number, lines in enumerate(systems)]
    test: Any = PairedTest(named, metrics, None, test_type="bs")
    signatures, results = test()
    found = []
    for name, signature in signatures.items():
        estimates = []
        for result in results[name]:
            # sacreBLEU counts only resamplings that differ by more than the systems do, and so
            # would call two identical systems different, at p = 0.001.
            ties = result.p_value is not None and result.score == results[name][0].score
            p_value = 1.0 if ties else result.p_value
            estimates.append(Estimate(min(float(result.score), 100.0), float(result.ci), p_value))
        found.append((str(signature), estimates))
    return found


def over_seeds(scores: Sequence[float]) -> Estimate:
    """The mean of two or more seeds' scores."""
    sd, count = statistics.stdev(scores), len(scores)
    margin = t_limit(0.05, count - 1) * sd / math.sqrt(count)
    return Estimate(statistics.fmean(scores), margin, None, sd, list(scores))


def t_test(a: Sequence[float], b: Sequence[float]) -> float:
    """The two-sided p-value of Welch's test. A single score is given the other side's spread."""
    variances = [statistics.variance(side) for side in (a, b) if len(side) > 1]
    of_means = variances[0] / len(a), variances[-1] / len(b)
    gap, variance = statistics.fmean(a) - statistics.fmean(b), sum(of_means)
    if not variance:
        return float(gap == 0)
    freedom: float = len(a) + len(b) - 2
    if len(variances) == 2:
        freedom = variance**2 / (of_means[0] ** 2 / (len(a) - 1) + of_means[1] ** 2 / (len(b) - 1))
    return t_tails(gap / math.sqrt(variance), freedom)


def t_tails(t: float, freedom: float) -> float:
    """The chance that Student's t is further from 0 than this.

    With t = sqrt(freedom) tan(angle), the density of the angle is cos(angle)^(freedom - 1).
    """

    def area_beyond(angle: float) -> float:
        angles = np.linspace(angle, math.pi / 2, 20_001)
        return float(np.trapezoid(np.cos(angles) ** (freedom - 1), angles))

    return area_beyond(math.atan(abs(t) / math.sqrt(freedom))) / area_beyond(0)


def t_limit(chance: float, freedom: float) -> float:
    """The t whose tails hold this chance, by bisection."""
    low, high = 0.0, 1000.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tails(middle, freedom) > chance else (low, middle)
    return high
