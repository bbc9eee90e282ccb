"""Exercise 16.3: the share due to position alone (a control for section 4). About 15 minutes.

B sentence pairs have the same lengths, so one head's pattern for any of them fits all the others.
A permutation gives the B patterns to the B sentences in some order. All B! are equally likely,
including those in which a sentence gets its own pattern back.

After a permutation, the share is as in 16.1, over all the sentences' queries together: each query
that has a wanted key counts once.
Check it with course.check("16.3") in the chapter.
"""

import numpy as np


def shuffled_share(weights: np.ndarray, wanted: np.ndarray) -> float:
    """The exact mean of the share over all permutations. B may be 30: too many to list them.

    weights: (B, T, S), wanted: (B, T, S) booleans
    """
    raise NotImplementedError
