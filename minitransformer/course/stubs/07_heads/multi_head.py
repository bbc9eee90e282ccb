"""Exercise 7.3: multi-head attention (section 3.2.2). About 10 minutes.

    layer.query, layer.key, layer.value   W^Q, W^K and W^V of all heads; call as layer.query(rows)
    layer.output                          W^O, called in the same way
    layer.heads                           how many heads there are
    attention(q, k, v, scope=, heads=)    exercise 7.2

Check it with course.check("7.3") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn.attention import MultiHeadAttention, attention
from minitransformer.nn.layout import Scope


def multi_head_attention(
    layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope
) -> Tensor:
    """Queries come from x; keys and values from memory. In self-attention the two are the same.

    x: (N, D), memory: (M, D) -> (N, D)
    """
    raise NotImplementedError
