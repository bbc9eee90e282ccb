"""Chapter 19's kernels on dry_cupy: python -m tests.gpu.own_kernel_runs BUILD_FOLDER"""

import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from minitransformer.course.catalog import find
from minitransformer.course.checking import answers, borrowing
from minitransformer.course.checking.judge import judge
from minitransformer.course.solutions import changed, solution_source
from minitransformer.kernels.cuda import launcher
from tests.gpu import dry_cupy, dry_run
from tests.gpu.cases import TINY

PREFIX = 'extern "C" __global__ void'
# What the emulator needs to take a learner's source as it takes the library's.
START = "#define FLOAT32\n{}\n#define __device__\n#define expf __expf\n"
START += "#define __int_as_float __uint_as_float\n"


def as_the_librarys():
    """NVRTC compiles a learner's source as it is, and then the emulator runs it."""
    from cupy.cuda import compiler

    def compile_module(source, *options, inner=compiler._compile_module_with_cache, **more):
        if '"kernel.cu"' not in source:
            return inner(source, *options, **more)
        compiler.compile_using_nvrtc(source, ("--std=c++17",), arch="90")
        start = START.format(launcher.text_of("hardware.cuh"))
        dry_cupy.state.source = start + source.replace(PREFIX, "KERNEL")
        module = compiler.function.Module()
        module.load(b"")
        return module

    return patch.object(compiler, "_compile_module_with_cache", compile_module)


def verdict(device, exercise, change):
    """As on a machine with a GPU and no C++ compiler."""
    entry = find(exercise)
    with (
        as_the_librarys(),
        patch.dict("os.environ", CXX="no-such-compiler"),
        patch.object(borrowing, "OFF_LIMITS", ()),  # the stand-ins use the library's launcher
        tempfile.TemporaryDirectory() as folder,
    ):
        path = Path(folder, "answer.py")
        source = changed(solution_source(entry.load()), change)
        path.write_text(source, encoding="utf-8")
        fields = judge(entry.load(), path, search_seconds=0)
    return fields | {"text": source.splitlines()[(fields.get("line") or 1) - 1]}


def crash(device):
    runtime = device.xp.cuda.runtime
    with patch.object(runtime, "deviceSynchronize", side_effect=runtime.CUDARuntimeError(700)):
        return verdict(device, "19.6", {})


def step(device, exercise, name):
    kernel = answers.execute(solution_source(find(exercise).load()), "answer.py")[name]
    with as_the_librarys():
        return dry_run.step(device, {"own": {name: kernel}, **TINY})


WRONG = {
    "typo": {"bias[i %": "bais[i %"},
    "past the end": {"if (i < size) y[i] =": "y[i] = i >= size ? 0 :"},
}
SCENARIOS = {name: partial(verdict, exercise="19.6", change=each) for name, each in WRONG.items()}
SCENARIOS |= {e: partial(verdict, exercise=e, change={}) for e in ("19.6", "19.7", "19.8", "19.9")}
SCENARIOS["crash"] = crash
SCENARIOS["softmax"] = partial(step, exercise="19.8", name="softmax")
SCENARIOS["layer_norm"] = partial(step, exercise="19.9", name="layer_norm")

if __name__ == "__main__":
    dry_run.main(SCENARIOS.items())
