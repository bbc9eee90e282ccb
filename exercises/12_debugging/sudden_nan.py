"""Exercise 12.2: a sudden NaN (section 5.4). About 15 minutes.

Symptom: the loss falls nearly to zero, and is then NaN from one step to the next.
Any op may be used but ops.cross_entropy, which would be the whole function.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.2") in the chapter.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor


def classifier_loss(logits: Tensor, labels: np.ndarray) -> Tensor:
    """The mean of -log p(label). logits: (N, V), labels: (N,) -> ()"""
    tokens, classes = logits.shape
    one_hot = labels[:, None] == np.arange(classes)
    probabilities = ops.softmax(logits)
    log_probabilities = ops.log(probabilities)
    return -(log_probabilities * one_hot).sum() / tokens
