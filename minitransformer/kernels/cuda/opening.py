"""Opening the GPU: the one place that imports CuPy, with what to do if that fails."""

from collections.abc import Callable
from typing import Any

from minitransformer.kernels.cuda.card import Card, card, is_open, use
from minitransformer.messages import UserError

INSTALL = 'pip install "minitransformer[cuda{0}]"'  # Windows' cmd knows no single quotes


def newest_cuda(capability: int) -> int:
    """Of our extras. CUDA 13 dropped the cards before Turing, though its driver still runs them."""
    return 13 if capability >= 75 else 12


def open_card(cuda_version: int, checker: Callable[[], Any], number: int | None = None) -> Card:
    """The card, ready to compute. cuda_version, such as 12, suits both the driver and the cards."""
    if is_open():
        return card()
    install = INSTALL.format(min(cuda_version, 13))
    try:
        # CuPy knows bfloat16 only if ml_dtypes is there when it is imported.
        import ml_dtypes  # noqa: F401, I001
        import cupy
    except ImportError as error:
        cause = "is not installed" if isinstance(error, ModuleNotFoundError) else "does not load"
        name = "ml_dtypes" if error.name == "ml_dtypes" else "CuPy"
        raise UserError(
            f"The GPU needs CuPy and ml_dtypes, and {name} {cause}: {install}"
        ) from None
    if int(cupy.__version__.split(".")[0]) < 14:
        raise UserError(f"CuPy {cupy.__version__} is too old. Uninstall it, then: {install}")
    try:
        if number is not None:
            cupy.cuda.runtime.setDevice(number)
        opened = Card(cupy, cuda_version)
        if (built_for := cupy.cuda.nvrtc.getVersion()[0]) > newest_cuda(opened.capability):
            raise UserError(
                f"This CuPy is built for CUDA {built_for}, which dropped the {opened.name}.\n"
                f"pip uninstall cupy-cuda{built_for}x, then: {install}"
            )
        opened.empty(1)
        opened.compile('extern "C" __global__ void nothing() {}', "nothing")
        _ = opened.cublas
    except UserError:
        raise
    except Exception as error:  # CuPy, NVRTC and the loader share no narrower class
        raise UserError(explained(error, install)) from None
    opened.checker = checker()
    use(opened)
    return opened


def explained(error: Exception, install: str) -> str:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if "InsufficientDriver" in cause:
        return f"This CuPy is built for a newer NVIDIA driver. Uninstall it, then: {install}"
    if isinstance(error, MemoryError) or "MemoryAllocation" in cause:
        return "The GPU's memory is full. nvidia-smi shows which programs hold it."
    return f"The GPU cannot be used ({cause}).\nIf a CUDA library is missing: {install}"
