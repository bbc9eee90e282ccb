"""Exercise 18.8: greedy decoding. About 15 minutes.

The prefix starts as the id -1. Append the likeliest token, and repeat. A sentence is finished when
the model writes the end token, 1, or has written `limit` tokens. No cache is needed.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.8") in the chapter.
"""

import numpy as np


def greedy_ids(
    weights: dict[str, np.ndarray], heads: int, source: np.ndarray, limit: int
) -> list[list[int]]:
    """source: (B, S) ids -> each translation's ids, without the start and the end token"""
    raise NotImplementedError
