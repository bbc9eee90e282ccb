"""Exercise 12.6: missing parameters (section 3.1). About 10 minutes.

Symptom: each added layer makes the model slower, and leaves its saved file the same size.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.6") in the chapter.
"""

import copy

import numpy as np

from minitransformer.nn import EncoderLayer, ModelConfig


def build_stack(config: ModelConfig, rng: np.random.Generator) -> list[EncoderLayer]:
    """The paper's "stack of N = 6 identical layers", with config.layers for N."""
    layer = EncoderLayer(config, rng)
    return [copy.copy(layer) for _ in range(config.layers)]
