"""Exercise 21.5: equation 1 with a relative bias (Raffel et al., 2020). About 15 minutes.

Head h's score of key s for query t is q . k / sqrt(d), plus biases[bucket, h], where `bucket` is
that pair's entry in bucket_ids. (T5 itself leaves out the scale, and starts with smaller queries.)

You work on Tensors, and may use indexing, .T, .transpose, ops.softmax(scores) and
ops.mask_scores(scores, allowed=allowed).

Check it with course.check("21.5") in the chapter.
"""

import math

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array


def biased_attention(
    q: Tensor, k: Tensor, v: Tensor, biases: Tensor, bucket_ids: Array, allowed: Array
) -> Tensor:
    """q: (B, H, T, d), k: (B, H, S, d), v: (B, H, S, d_v) -> (B, H, T, d_v)

    biases: (buckets, H), learned; bucket_ids: (B, T, S) integers;
    allowed: booleans that broadcast to (B, H, T, S)
    """
    raise NotImplementedError
