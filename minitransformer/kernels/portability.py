"""Whether a user's code runs on the GPU, and if not, which of its lines needs NumPy.

An answer that calls np.eye is right, and passes its check, but CuPy will not mix that array with
its own. So the code is tried on a few tokens before any real work is given to the GPU.
"""

import linecache
import sys
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, TypeAlias

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.kernels.devices import CPU, Device
from minitransformer.messages import UserError, note
from minitransformer.pieces import Table

Trial: TypeAlias = Callable[[Any, Device], object]  # one small use of a model on a device
Line: TypeAlias = tuple[str, int]
LIBRARIES = sys.stdlib_module_names | {"minitransformer", "numpy", "cupy", "cupyx", "cupy_backends"}


def device_for_code(
    device: Device, table: Table, build: Callable[[], Any], trials: Iterable[Trial]
) -> tuple[Device, Table]:
    """The device and table, or the CPU and its table if the user's code works only there.

    A GPU that was asked for by name is refused instead.
    """
    own = pieces.own_pieces(table)
    if device.xp is np or not own:
        return device, table

    def failure(trial: Trial, where: Device) -> Exception | None:
        try:
            with pieces.only(own):
                model = build()
                model.flatten(where.xp)
                trial(model, where)
        except Exception as error:
            return error
        return None

    for trial in trials:
        error = failure(trial, device)
        # What fails on the CPU too is no matter of the device, and the real work will report it.
        if error is None or isinstance(error, MemoryError) or failure(trial, CPU):
            continue
        with HostArrays() as arrays:
            error = failure(trial, device) or error
        fault = f"your code does not run on the GPU.\n{explained(error, arrays)}"
        advice = "With `xp = array_module(x)` in place of `np`, it may run on both."
        if not device.optional:
            raise UserError(f"Use --device cpu: {fault}\n{advice}")
        note(f"Using the CPU instead, because {fault}\n{advice}")
        return CPU, CPU.table(own, reference_ops=len(own) == len(table))
    return device, table


def is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in LIBRARIES and "site-packages" not in frame.f_code.co_filename


def host_arrays(values: Iterable[Any]) -> Iterable[np.ndarray]:
    """The NumPy arrays among these values. A view stands for the array that it is a view of."""
    for value in values:
        for item in value if isinstance(value, tuple) else [value]:
            array = item.data if isinstance(item, Tensor) else item
            if isinstance(array, np.ndarray):
                yield array.base if isinstance(array.base, np.ndarray) else array


class HostArrays:
    """While entered, records the line of the user's code that makes each NumPy array.

    A mask from np.tril fails only where it meets the scores, which may be in the library.
    """

    def __init__(self) -> None:
        # By id. Each array is kept, so that no other takes its id. Those given have no line.
        self.made: dict[int, tuple[np.ndarray, Line | None]] = {}

    def __enter__(self) -> "HostArrays":
        self.previous = sys.gettrace()
        sys.settrace(self.on_call)
        return self

    def __exit__(self, *_: object) -> None:
        sys.settrace(self.previous)

    def on_call(self, frame: FrameType, *_: Any) -> Any:
        if not is_users(frame):
            return None
        line: Line | None = None

        def on_line(frame: FrameType, event: str, result: Any) -> Any:
            nonlocal line
            for array in host_arrays([*frame.f_locals.values(), result]):
                self.made.setdefault(id(array), (array, line))
            line = frame.f_code.co_filename, frame.f_lineno
            return on_line

        return on_line

    def origin(self, frames: list[FrameType]) -> Line | None:
        """The line that made a NumPy array in the first of these frames to hold one."""
        held = (array for frame in frames for array in host_arrays(frame.f_locals.values()))
        lines = (self.made[id(array)][1] for array in held if id(array) in self.made)
        return next(filter(None, lines), None)

    def latest(self) -> Line | None:
        return next((line for _, line in reversed(self.made.values()) if line), None)


def explained(error: Exception, arrays: HostArrays) -> str:
    """The user's last line before the error, the line that made its NumPy array, and the error."""
    steps = list(traceback.walk_tb(error.__traceback__))[::-1]  # the innermost first
    failed = next(((f.f_code.co_filename, number) for f, number in steps if is_users(f)), None)
    # No frame holds an array that was used as soon as it was returned.
    made = arrays.origin([frame for frame, _ in steps]) or (None if failed else arrays.latest())
    lines = dict.fromkeys(filter(None, (made, failed)))
    shown = [f"{file}, line {n}: {linecache.getline(file, n).strip()}" for file, n in lines]
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return "\n".join(f"  {text}" for text in [*shown, cause])
