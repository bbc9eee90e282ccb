"""Exercise 15.1: one step of a GRU (the recurrent layer of Table 1). About 10 minutes.

    r  = sigmoid(x W_r + h U_r)          the reset gate
    z  = sigmoid(x W_z + h U_z)          the update gate
    c  = tanh(x W_c + r * (h U_c))       the candidate
    h' = z * h + (1 - z) * c

Here * is feature by feature. We leave out the biases. You work on Tensors, and may use a @ b,
+ - *, w[0], ops.sigmoid and ops.tanh.

Check it with course.check("15.1") in the chapter.
"""

from minitransformer import ops
from minitransformer.autograd import Tensor


def gru_step(x: Tensor, h: Tensor, w: Tensor, u: Tensor) -> Tensor:
    """The state of each of B sentences, after it has read one more token.

    x: (B, D), the tokens; h: (B, H), the states so far -> (B, H)
    w: (3, D, H) holds W_r, W_z and W_c, in that order; u: (3, H, H) holds U_r, U_z and U_c
    """
    raise NotImplementedError
