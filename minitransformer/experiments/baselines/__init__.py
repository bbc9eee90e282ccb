"""Table 2, scaled down: the Transformer against its predecessors, at equal compute.

The recurrent model:      timeline.py, gru.py, additive_attention.py, recurrent.py
The convolutional model:  convolution.py, convolutional.py
What they share:          predecessor.py, rows.py
The comparison:           recipe.py, flops.py, contest.py, report.py
"""

from minitransformer.experiments.baselines.contest import measure
from minitransformer.experiments.baselines.report import figure, table

DATA = {"quick": "phrasebook", "recorded": "multi30k", "long": "multi30k"}

__all__ = ["DATA", "figure", "measure", "table"]
