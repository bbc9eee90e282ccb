"""TSV, CSV and Excel tables.

rows     a text file's rows of cells
layout   where the pairs begin, and in which columns
table    the pairs
sheets   a workbook's tables
"""

from minitransformer.data.readers.tables.table import Table

__all__ = ["Table"]
