"""Exercise 18.5: the decoder (sections 3.1 and 3.4). About 25 minutes.

The paper's decoder, and the output layer, which is the embedding table again. It has as many
layers as the encoder.

Each prefix starts with the id -1, whose embedding is zero, so that only its position is left.
Padding is -1 too. Do not mask the prefix by its ids: that would hide the start. The causal mask
already hides the padding from every real position.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.5") in the chapter.
"""

import numpy as np


def logits_of(
    weights: dict[str, np.ndarray], heads: int, source: np.ndarray, prefix: np.ndarray
) -> np.ndarray:
    """The scores of the token that follows each position. At padding, any finite values.

    source: (B, S) ids, prefix: (B, T) ids -> (B, T, V)
    """
    raise NotImplementedError
