"""Exercise 9.1: a decoder layer (section 3.1, the right half of Figure 1). About 15 minutes.

The layer holds three sub-layers, and an "Add & Norm" to go around each:

    layer.self_attention(x, memory, scope)    layer.around_self
    layer.cross_attention(x, memory, scope)   layer.around_cross
    layer.feed_forward(x)                     layer.around_feed_forward

    layer.around_...(x, sublayer, noise)  is LayerNorm(x + Dropout(sublayer(x)))

An attention takes its queries from its first argument, and its keys and values from its second.
`sublayer` is a function of one Tensor. It must use the Tensor that it is given, because with the
setting norm=pre that is LayerNorm(x), and not x.

Check it with course.check("9.1") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn import DecoderLayer, Noise, Scope


def decoder_layer(
    layer: DecoderLayer, x: Tensor, memory: Tensor, prefix: Scope, source: Scope, noise: Noise
) -> Tensor:
    """Causal self-attention, then cross-attention to the source, then the feed-forward network.

    x: (N, D), the target's rows; memory: (M, D), the encoder's output -> (N, D)
    prefix: the scope of self-attention; source: the scope of cross-attention
    """
    raise NotImplementedError
