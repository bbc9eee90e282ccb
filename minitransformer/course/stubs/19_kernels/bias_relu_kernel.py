"""Exercise 19.6: an elementwise kernel (section 3.3). About 20 minutes.

Add a bias and apply the ReLU, in one launch, with one thread for each element. Write the kernel,
and the Python function that makes its output and launches it:

    BIAS_RELU(blocks, threads, x, bias, y, size, width)

256 threads a block is usual. fmaxf(a, b) is the larger of two floats. Make arrays with
xp = array_module(x), so that they are where x is. This needs a GPU or a C++ compiler.

Check it with course.check("19.6") in the chapter.
"""

from minitransformer.backend import Array, array_module
from minitransformer.course.cuda import Kernel

BIAS_RELU = Kernel(r"""
extern "C" __global__ void bias_relu(const float* x, const float* bias, float* y,
                                     int size, int width) {
  // Your CUDA goes here. size is N * D, and width is D.
}
""")


def bias_relu(x: Array, bias: Array) -> Array:
    """max(0, x + bias). x: (N, D), bias: (D,), both contiguous float32 -> (N, D)"""
    raise NotImplementedError
