"""Table 4: constituency parsing with the same model (docs/experiments/parsing.md).

trees, treebank, drawing       trees as text, as files and as pictures
moves, vocabulary, pairs       from trees to the pairs that the ordinary trainer reads
constraints, parser            from the ordinary beam search back to trees
params, evalb, score_files     the score
measuring, report              the experiment
"""

from minitransformer.experiments.parsing.drawing import draw_tree
from minitransformer.experiments.parsing.evalb import score
from minitransformer.experiments.parsing.measuring import measure
from minitransformer.experiments.parsing.parser import Parser
from minitransformer.experiments.parsing.report import figure, table
from minitransformer.experiments.parsing.treebank import read_trees
from minitransformer.experiments.parsing.trees import Tree

__all__ = ["Parser", "Tree", "draw_tree", "figure", "measure", "read_trees", "score", "table"]

DATA = {"quick": "phrasebook", "recorded": "craft", "paper": None}
