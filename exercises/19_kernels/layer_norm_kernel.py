"""Exercise 19.9: a fused layer norm, forward and backward (section 3.1). About 45 minutes.

The op of 8.2, with one launch for y and one for dx, and one block for each row. dgain and dbias are
sums down the columns: compute those two on arrays. rsqrtf(v) is 1 / sqrt(v). x and dy may be
views, as in 19.8. This needs a GPU or a C++ compiler.

Subtract the mean before you square: in float32, mean(x^2) - mean(x)^2 loses the variance of a row
whose mean is large.

Check it with course.check("19.9") in the chapter. To train on it, give --use this file.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module
from minitransformer.course.cuda import Kernel

BLOCK_SUM = r"""
// The sum of every thread's value, returned to every thread.
__device__ float block_sum(float value) {
  return value;  // Your CUDA goes here.
}
"""
FORWARD = Kernel(
    BLOCK_SUM
    + r"""
extern "C" __global__ void forward(const float* x, const float* gain, const float* bias,
                                   float* y, float* x_hat, float* inv_std, int width, float eps) {
  // Your CUDA goes here. Fill y, and for the backward x_hat (N, D) and inv_std (N,).
}
"""
)
BACKWARD = Kernel(
    BLOCK_SUM
    + r"""
extern "C" __global__ void backward(const float* dy, const float* gain, const float* x_hat,
                                    const float* inv_std, float* dx, int width) {
  // Your CUDA goes here.
}
"""
)


def layer_norm(x: Array, gain: Array, bias: Array, *, eps: float = 1e-5) -> tuple[Array, Backward]:
    """x: (N, D), gain: (D,), bias: (D,), all float32

    -> y: (N, D), and a backward function from dy to the tuple (dx, dgain, dbias)
    """
    raise NotImplementedError
