"""Exercise 19.8: a fused softmax (section 3.2.1). About 30 minutes.

The op of 3.3, with its whole forward in one launch and one block for each row. Write the backward
on arrays, as you did there. You have expf, fmaxf and INFINITY. A function that a kernel calls
begins with __device__, goes above it, and may have __shared__ arrays and barriers of its own.
This needs a GPU or a C++ compiler.

x may be a view, such as a transpose: give the kernel xp.ascontiguousarray(x), and make the output
with xp.empty(x.shape, x.dtype), since empty_like would be transposed too.

Check it with course.check("19.8") in the chapter. To train on it, give --use this file.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module
from minitransformer.course.cuda import Kernel

SOFTMAX = Kernel(r"""
extern "C" __global__ void softmax(const float* x, float* y, int width) {
  // Your CUDA goes here.
}
""")


def softmax(x: Array) -> tuple[Array, Backward]:
    """exp(x) / sum(exp(x)) along the last axis. x: (..., K), float32

    -> y: (..., K), and a backward function from dy to the tuple (dx,)
    """
    raise NotImplementedError
