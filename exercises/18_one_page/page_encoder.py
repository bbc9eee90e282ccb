"""Exercise 18.4: the encoder (sections 3.1 to 3.5). About 50 minutes.

The paper's encoder, without dropout. Read the sizes and the number of layers from the weights.
Compute on your tensors, since exercise 18.6 needs the gradients. To match the library:

- the id -1 is padding, and comes after a sentence's tokens; 0 is a token like any other;
- embeddings are multiplied by sqrt(D), and then the positions are added;
- columns 2i and 2i + 1 get the sine and the cosine of pos / 10000 ** (2i / D); pos starts at 0;
- a linear layer is x @ weight + bias, and head h has the h-th block of D / heads columns;
- a head divides its scores by the square root of its own width, D / heads;
- the norm comes after the residual sum, and divides by sqrt(variance + 1e-5), with np.var's
  variance: a mean over D, not over D - 1.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.4") in the chapter.
"""

import numpy as np


def memory_of(weights: dict[str, np.ndarray], heads: int, source: np.ndarray) -> np.ndarray:
    """source: (B, S) ids -> (B, S, D). At padding, any finite values will do."""
    raise NotImplementedError
