"""Exercise 5.3: what the decoder reads and what it predicts (section 3.1). About 15 minutes.

Plain NumPy. Sentences are packed: laid end to end in one array. END and START are integers.
Change none of the lists and arrays that you are given.

Check it with course.check("5.3") in the chapter.
"""

import numpy as np

from minitransformer.data.tokenizer import END
from minitransformer.nn.layout import START


def pack_labels(sentences: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """All that the decoder must predict, and the index at which each sentence begins.

    sentences: B lists of ids from the tokenizer, which adds neither START nor END
    -> labels: (N,), starts: (B,), both arrays of integers
    """
    raise NotImplementedError


def shift_right(labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The decoder's inputs: at each index, the token before the label in the same sentence.

    Before a sentence's first token comes START. labels: (N,), starts: (B,) -> (N,) integers
    """
    raise NotImplementedError
