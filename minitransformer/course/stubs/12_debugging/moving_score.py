"""Exercise 12.5: a score that depends on the batch size (section 6.2). About 15 minutes.

Symptom: with the same weights and the same sentences, two people report different losses.

model.loss(batch) is the loss summed over the batch's target tokens, and batch.labels holds
those tokens, with no padding.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.5") in the chapter.
"""

import numpy as np

from minitransformer.autograd import no_grad
from minitransformer.nn import Batch, Transformer


def held_out_loss(
    model: Transformer, sources: list[list[int]], targets: list[list[int]], batch_size: int
) -> float:
    """The mean loss per target token, computed batch_size sentence pairs at a time."""
    losses = []
    with no_grad():
        for start in range(0, len(sources), batch_size):
            rows = slice(start, start + batch_size)
            batch = Batch.of(sources[rows], targets[rows])
            losses.append(float(model.loss(batch).data) / len(batch.labels))
    return float(np.mean(losses))
