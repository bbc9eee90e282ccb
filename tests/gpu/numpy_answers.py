"""Right answers that need NumPy arrays. `# here` marks the line that the user must be shown."""

import numpy as np

from minitransformer.pieces import REFERENCES


def smoothed_targets(like, labels, smoothing):
    one_hot = np.eye(like.shape[1], dtype=like.dtype)[labels]  # here
    return one_hot * (1 - smoothing) + smoothing / like.shape[1]


def causal_mask(places):
    allowed = np.tril(np.ones((len(places), len(places)), bool))  # here
    return allowed


def softmax(x):
    y = np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))  # here
    return y, lambda dy: (y * (dy - (dy * y).sum(axis=-1, keepdims=True)),)


def relu(x):
    def backward(dy):
        dx = np.zeros(dy.shape, dy.dtype)  # here
        dx += dy * (x > 0)
        return (dx,)

    return x * (x > 0), backward


def clip_norm(gradients, limit):
    return REFERENCES["clip_norm"](np.array(gradients), limit)  # here


def extend_cache(cache, new):
    return REFERENCES["extend_cache"](cache, np.array(new))  # here
