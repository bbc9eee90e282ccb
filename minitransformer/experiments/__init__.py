"""The paper's experiments, scaled down. `run` makes the measurements, and `recorded` gives ours.

Each experiment is a module or package here with:
    DATA             the default corpus of each size that it has, or None if it reads none
    measure(study)   which takes each measurement through study.measure
    table(results)   -> Markdown
    figure(results)  -> a matplotlib Figure
"""

from minitransformer.experiments.results import Results
from minitransformer.experiments.running import recorded, run

__all__ = ["Results", "recorded", "run"]
