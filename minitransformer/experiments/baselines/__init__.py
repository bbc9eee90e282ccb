"""Table 2 in small: the Transformer against its predecessors, at equal compute."""
