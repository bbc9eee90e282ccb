"""Exercise 16.2: from aligned words to wanted keys (sections 3.2.3 and 5.1). About 15 minutes.

The alignment links words, but attention is between tokens. For "He tidies", "Er räumt auf":

    alignment      [(0, 0), (1, 1), (1, 2)]      each link is (source word, target word)
    source tokens  ▁He ▁tid ies </s>             source_words = [0, 1, 1, -1]
    target tokens  ▁Er ▁rä umt ▁auf </s>         target_words = [0, 1, 1, 2, -1]

The end token is part of no word, which is written -1.
Check it with course.check("16.2") in the chapter.
"""

import numpy as np


def token_links(
    alignment: list[tuple[int, int]], source_words: np.ndarray, target_words: np.ndarray
) -> np.ndarray:
    """Where cross-attention should attend: to every subword of every source word that is
    linked to the word being predicted.

    source_words: (S,), target_words: (T,) -> (T, S) booleans, laid out like the attention weights
    """
    raise NotImplementedError
