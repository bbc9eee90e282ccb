"""Chapter 21: since 2017."""

from minitransformer.autograd import Tensor


def tensors(rng, *shapes):
    return [Tensor(rng.normal(size=shape)) for shape in shapes]
