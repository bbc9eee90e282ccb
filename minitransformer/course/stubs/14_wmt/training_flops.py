"""Exercise 14.3: the cost of one pair (sections 3 and 5.2, Table 2). About 25 minutes.

Count the matrix products, and nothing else:

    (n, a) @ (a, b) is n * a * b multiply-adds, and a multiply-add is 2 FLOPs.
    The backward pass makes two products of that cost for each one of the forward pass.

You need config.layers (in the encoder, and again in the decoder), config.d_model, config.d_ff and
config.vocab_size. Each head is d_model / heads wide.

Check it with course.check("14.3") in the chapter.
The check counts the real model's products.
"""

from minitransformer.nn import ModelConfig


def training_flops(config: ModelConfig, source_length: int, target_length: int) -> int:
    """The FLOPs of a forward and a backward pass over one pair of sentences, by formula.

    Include attention's products that have no weights, and the logits. The decoder computes all
    of its scores, even those that the causal mask then hides.
    """
    raise NotImplementedError
