"""A learner's own CUDA kernels (chapter 19): on a GPU, or in an emulator on the CPU."""

from minitransformer.course.cuda.kernel import Kernel, Launch, missing, recording
from minitransformer.course.cuda.source import KernelError

__all__ = ["Kernel", "KernelError", "Launch", "missing", "recording"]
