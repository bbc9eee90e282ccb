"""Exercise 8.5: "a stack of N identical layers" (section 3.1). About 5 minutes.

The code below runs, has the right shapes, and even learns. It is still wrong. Fix it.

    EncoderLayer(config, rng)   a new layer, with initial weights drawn from rng
    config.layers               the paper's N

Check it with course.check("8.5") in the chapter.
"""

import numpy as np

from minitransformer.nn import EncoderLayer, ModelConfig


def encoder_stack(config: ModelConfig, rng: np.random.Generator) -> list[EncoderLayer]:
    """The layers of an encoder: alike in form, each with random weights of its own."""
    return [EncoderLayer(config, rng)] * config.layers
