"""Table 3: change one thing, train again, and score on the validation set, with three seeds."""

from minitransformer.experiments.ablations.report import figure, table
from minitransformer.experiments.ablations.runs import DATA, measure

__all__ = ["DATA", "figure", "measure", "table"]
