"""Chapter 15: testing the paper."""

from minitransformer.autograd import Tensor


def tensors(rng, *shapes):
    return [Tensor(rng.normal(size=shape)) for shape in shapes]
