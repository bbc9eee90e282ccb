"""One launch on CuPy arrays. This has run on stand-ins for CUDA, and never on a real GPU."""

from types import ModuleType
from typing import Any

from minitransformer.course.cuda.source import CONSTANTS, KernelError, Source
from minitransformer.messages import UserError

MARGIN, MARK = 4096, 0x7FC01234  # elements on each side of an array, and the NaN that fills them


def find_gpu() -> ModuleType | None:
    """CuPy, if there is a GPU that it can use."""
    from minitransformer.kernels.devices import open_device

    try:
        return open_device("cuda").xp
    except UserError:
        return None


def compiled(cupy: Any, source: Source) -> Any:
    code = f'{CONSTANTS}#line 1 "kernel.cu"\n{source.code}'
    try:
        return cupy.RawModule(code=code, options=("--std=c++17",)).get_function(source.name)
    except cupy.cuda.compiler.CompileException as error:
        raise source.compile_error(str(error)) from None


def run_between_margins(
    cupy: Any, function: Any, source: Source, blocks: int, threads: int, values: list[Any]
) -> None:
    """For checks: lend each array as a copy between margins, to see a write outside it."""
    copies, lent = {}, list(values)
    for i, (parameter, array) in enumerate(zip(source.parameters, values, strict=True)):
        if parameter.pointer:
            place = array.data.ptr, array.size
            if place not in copies:
                padded = cupy.full(array.size + 2 * MARGIN, MARK, "int32").view(array.dtype)
                padded[MARGIN:-MARGIN] = array.reshape(-1)
                copies[place] = parameter.name, array, padded
            lent[i] = copies[place][2][MARGIN:-MARGIN]
    try:
        function((blocks,), (threads,), tuple(lent))
        cupy.cuda.runtime.deviceSynchronize()
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
        raise KernelError("kernel-crash", f"The kernel crashed on the GPU: {error}") from None
    for name, array, padded in copies.values():
        words = padded.get().view("int32")
        for side, margin in {
            "before the start": words[:MARGIN],
            "past the end": words[-MARGIN:],
        }.items():
            if (margin != MARK).any():
                raise KernelError("write-out-of-bounds", f"A thread writes {side} of {name}.")
        array.reshape(-1)[:] = padded[MARGIN:-MARGIN]
