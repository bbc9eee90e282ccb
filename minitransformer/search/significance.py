"""Is one system better than another, or only luckier with this test set?

sacreBLEU's paired bootstrap (Koehn, 2004) scores both on 1,000 resamplings of the sentences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# The test holds every resampling's counts at once, which takes 72 kB a sentence.
MAX_SENTENCES = 10_000


@dataclass(frozen=True)
class Estimate:
    score: float
    margin: float  # half the width of the 95% confidence interval
    # How often chance alone gives so large a difference from the baseline, which itself has None.
    p_value: float | None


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
