"""The cost of training, counted from the lengths of the sentences.

Only matrix products count, and only for real tokens. Element-wise work
(gates, softmax, norms, Adam) is free here, as is padding. CPU seconds show what that leaves out.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeAlias

from minitransformer.data.batches import Batches, Pairs
from minitransformer.experiments.baselines.convolutional import KERNEL
from minitransformer.nn import ModelConfig

# The multiplications of a forward pass over s source and t target tokens, before the logits.
Products: TypeAlias = Callable[[ModelConfig, int, int], int]


def transformer_products(config: ModelConfig, s: int, t: int) -> int:
    d, keys_and_values = config.d_model, config.heads * (config.key_width + config.value_width)

    def attention(queries: int, keys: int) -> int:
        return ((queries + keys) * d + queries * keys) * keys_and_values

    feed_forward = (s + t) * 2 * d * config.d_ff
    return config.layers * (attention(s, s) + attention(t, t) + attention(t, s) + feed_forward)


def recurrent_products(config: ModelConfig, s: int, t: int) -> int:
    d, h = config.d_model, config.d_ff

    def gru(d_in: int) -> int:
        return (d_in + h) * 3 * h

    encoder = s * 2 * gru(d) + h * h  # and the decoder's first state
    attention = s * 2 * h * h + t * h * h + t * s * (h + 2 * h)  # keys, queries, scores and sums
    decoder = t * (gru(d) + gru(2 * h) + (d + 3 * h) * 2 * d)
    return encoder + attention + decoder


def convolutional_products(config: ModelConfig, s: int, t: int) -> int:
    d, w = config.d_model, config.d_ff
    into_and_out = (s + t) * 2 * d * w
    convolution = (s + t) * KERNEL * w * 2 * w
    attention = t * 2 * w * d + t * s * 2 * d
    return into_and_out + config.layers * (convolution + attention)


def training_flops(products: Products, config: ModelConfig, pairs: Pairs) -> int:
    """Each multiplication comes with an addition, and each product with two more in backward."""
    lengths = zip(map(len, pairs.sources), map(len, pairs.targets), strict=True)
    logits = pairs.target_tokens * config.d_model * config.vocab_size
    return 2 * 3 * (sum(products(config, s, t) for s, t in lengths) + logits)


def spending(
    products: Products, config: ModelConfig, batches: Batches, budget: float
) -> Iterator[int]:
    """The FLOPs spent after each step within the budget, counted on the run's batches."""
    spent = 0
    for step in count(1):
        spent += training_flops(products, config, batches.at(step))
        if spent > budget:
            return
        yield spent
