"""TSV, CSV and Excel tables.

rows, sheets   a file's rows of cells
headings       what a heading names
layout         which two columns hold the sentences
table          the pairs
"""

from minitransformer.data.tables.table import Table

__all__ = ["Table"]
