"""Chapter 3: softmax and the loss."""

import numpy as np

from minitransformer.course.expect import expect

# Together, so that one shift for the whole table cannot pass. The last is wide within its row.
EXTREMES = np.array([[1000.0, 1001.0, 999.0], [-1000.0, -1002.0, -1001.0], [0.0, -2000.0, 1.0]])
TIES = np.array([[2.0, 2.0, -1.0], [0.0, 0.0, 0.0], [1e6, 1e6, -1e6]])


def stays_finite(value, advice):
    claim = f"Scores near +1000 and -1000 give NaN or infinity. {advice}"
    expect(np.isfinite(value).all(), claim, mistake="unstable-softmax")
