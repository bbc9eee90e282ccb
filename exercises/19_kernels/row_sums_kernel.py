"""Exercise 19.7: a row reduction (section 3.1). About 30 minutes.

Sum each row, in one launch. One block takes one row, and its threads share the work. A row may be
narrower than the block, or much wider. This needs a GPU or a C++ compiler.

Check it with course.check("19.7") in the chapter.
"""

from minitransformer.backend import Array, array_module
from minitransformer.course.cuda import Kernel

ROW_SUMS = Kernel(r"""
extern "C" __global__ void row_sums(const float* x, float* sums, int width) {
  __shared__ float part[128];  // one for each thread of the block
  // Your CUDA goes here.
}
""")


def row_sums(x: Array) -> Array:
    """x.sum(axis=1). x: (N, D), contiguous float32 -> (N,)"""
    raise NotImplementedError
