"""Exercise 0.1: rows that sum to 1 (a first step towards section 3.2.1). About 5 minutes.

Replace the line `raise NotImplementedError` with your code, and save the file.
Plain NumPy is all you need.

Check it with course.check("0.1") in the chapter.
"""

import numpy as np


def row_shares(amounts: np.ndarray) -> np.ndarray:
    """Each amount divided by its row's total: [[1, 3], [4, 6]] -> [[0.25, 0.75], [0.4, 0.6]].

    amounts: (R, C), positive floats -> (R, C). Return a new array, and leave `amounts` as it is.
    """
    raise NotImplementedError
