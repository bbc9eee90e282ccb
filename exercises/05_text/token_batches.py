"""Exercise 5.4: batches by token count (section 5.1). About 20 minutes.

Plain NumPy and a loop. np.argsort(lengths) gives the indices from shortest to longest.

Check it with course.check("5.4") in the chapter.
"""

import numpy as np


def token_batches(lengths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Group sentences of similar length. lengths: (B,) -> a list of arrays of indices into lengths

    A batch costs its number of sentences times its longest length. Take the sentences from
    shortest to longest (equal ones in any order), and add each to the present batch unless the
    cost would then exceed the budget: in that case it begins the next batch.
    A sentence that is over the budget by itself goes alone. No batch is empty, and B may be 0.
    """
    raise NotImplementedError
