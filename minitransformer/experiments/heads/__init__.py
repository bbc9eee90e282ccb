"""Inside the heads: what each attends to, and what is lost without it (docs/experiments/heads.md).

naming, tracing      which head is meant, and what passes through it
truth, patterns      the jobs that a head might have, and how far it does them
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
