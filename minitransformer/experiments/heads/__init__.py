"""Inside the heads: what each attends to, and what is lost without it (docs/experiments/heads.md).

naming, tracing      naming a head, and recording its inputs
truth, patterns      the jobs (attention patterns) tested for, and each head's score on them
removal              the BLEU lost without it
matrices, algebra    its QK and OV matrices, and in what sense it is linear
plan                 the models and sentences of each size
report, picture      the table and the figure
"""

from minitransformer.experiments.heads.matrices import Circuits, circuits
from minitransformer.experiments.heads.picture import figure
from minitransformer.experiments.heads.plan import DATA, measure
from minitransformer.experiments.heads.removal import without
from minitransformer.experiments.heads.report import table

__all__ = ["DATA", "Circuits", "circuits", "figure", "measure", "table", "without"]
