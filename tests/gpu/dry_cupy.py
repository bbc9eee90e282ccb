"""The real CuPy with no GPU under it. Call install() in a fresh process, before importing CuPy.

CuPy's modules reach CUDA through tables of function pointers, and here those point to recorders.
"Device" memory is the host's. The package's kernels run in the emulator and its products in
NumPy, so they give real values; CuPy's own kernels are dispatched and recorded, and give none.
This leans on CuPy's internals, as of 14.2.
"""

import ctypes
import itertools
import os
from ctypes import c_int, c_size_t, c_uint, py_object
from ctypes import c_ssize_t as pointer
from types import SimpleNamespace

from tests.gpu import emulator

PROPERTIES = {"name": b"dry", "major": 9, "minor": 0, "totalGlobalMem": 1 << 30}
ATTRIBUTES = {75: 9, 76: 0, 16: 132, 10: 32}  # capability, multiprocessors, warp size
COPIES = {1: "upload", 2: "sync"}  # a copy to the host waits for the device

events = []  # "sync", "upload", "copy", "fill", "ours:name", "cupy:name", "float64:name", "fault:…"
state = SimpleNamespace(capturing=0, source="", folder=None)
sources, functions, callbacks, handles = {}, {}, [], itertools.count(4096, 16)
libc = ctypes.CDLL(None)
libc.calloc.restype, libc.free.argtypes = pointer, [pointer]


def replace(module, names, result, parameters, function):
    """result None is a Python None, which the caller will own a reference to."""

    def stand_in(*arguments):
        value = function(*arguments)
        if result is None:
            ctypes.pythonapi.Py_IncRef(py_object(None))
            return id(None)
        return value

    callbacks.append(ctypes.PYFUNCTYPE(result or pointer, *parameters)(stand_in))
    for name in module.__pyx_capi__.keys() & names.split():  # CuPy 14.0 has fewer
        ctypes.pythonapi.PyCapsule_SetPointer(py_object(module.__pyx_capi__[name]), callbacks[-1])
        if hasattr(module, name):
            setattr(module, name, lambda *given, **_: function(*given[: len(parameters)]))


def copy(target, source, size, kind):
    events.append(COPIES.get(kind, "copy"))
    ctypes.memmove(target, source, size)


def blocking_copy(*arguments):
    copy(*arguments)
    events.append("sync")


def fill(address, value, size):
    events.append("fill")
    ctypes.memset(address, value, size)


def load_module():
    handle = next(handles)
    sources[handle] = state.source
    return handle


def get_function(module, name):
    handle, source = next(handles), sources[module]
    library = emulator.built(source, state.folder) if f"KERNEL {name}(" in source else None
    functions[handle] = name, library, "CArray<double" in source
    return handle


def launch(function, x, y, z, threads, ty, tz, shared, stream, arguments):
    name, library, double = functions[function]
    events.append(f"{'ours' if library else 'float64' if double else 'cupy'}:{name}")
    if library and not state.capturing:
        try:
            emulator.run(library, name, (x, y), threads, arguments)
        except emulator.KernelFault as fault:
            events.append(f"fault:{fault}")


def capture(stream):
    state.capturing = stream
    return next(handles)


def replace_cuda():
    from cupy_backends.cuda.api import driver, runtime

    ignored = "setDevice _ensure_context streamDestroy eventDestroy eventRecord streamWaitEvent"
    waits = "deviceSynchronize streamSynchronize eventSynchronize"
    creators = (
        "streamCreateWithPriority streamCreateWithFlags eventCreateWithFlags graphInstantiate"
    )
    transfer = [pointer, pointer, c_size_t, c_int]
    for row in [
        (f"{ignored} graphDestroy graphExecDestroy", None, [], lambda: None),
        (waits, None, [], lambda: events.append("sync")),
        (creators, pointer, [], lambda: next(handles)),
        ("getDevice pointerGetMemoryType", c_int, [], lambda: 0),
        ("pointerGetAttributes", py_object, [], lambda: runtime.PointerAttributes(0, 0, 0, 0)),
        ("getDeviceCount", c_int, [], lambda: 1),
        ("runtimeGetVersion driverGetVersion", c_int, [], lambda: 13000),
        ("deviceGetAttribute", c_int, [c_int], lambda which: ATTRIBUTES.get(which, 1024)),
        ("eventQuery streamQuery", py_object, [], lambda: 0),
        ("malloc hostAlloc", pointer, [c_size_t], lambda size: libc.calloc(size + 1, 1)),
        ("free freeHost", None, [pointer], libc.free),
        ("memcpy", None, transfer, blocking_copy),
        ("memcpyAsync", None, transfer, copy),
        ("memset memsetAsync", None, [pointer, c_int, c_size_t], fill),
        ("streamBeginCapture", None, [pointer], capture),
        ("streamEndCapture", pointer, [], lambda: capture(0)),
        ("streamIsCapturing", c_int, [pointer], lambda s: s != 0 and s == state.capturing),
    ]:
        replace(runtime, *row)
    runtime.getDeviceProperties = lambda device: PROPERTIES
    for row in [
        ("ctxGetCurrent", pointer, [], lambda: 4096),
        ("moduleLoadData", pointer, [], load_module),
        ("moduleUnload funcSetAttribute", None, [], lambda: None),
        ("moduleGetFunction", pointer, [pointer, py_object], get_function),
        ("launchKernel", None, [pointer, *[c_uint] * 7, pointer, pointer], launch),
    ]:
        replace(driver, *row)


def replace_cublas():
    """For CuPy's own `@`."""
    from cupy_backends.cuda.libs import cublas

    cublas.create, cublas.getMathMode = lambda: next(handles), lambda handle: 0
    cublas.destroy = cublas.setMathMode = cublas.setStream = lambda *_: None
    for name in ("gemmEx", "gemmStridedBatchedEx", "sgemmBatched", "sgemmStridedBatched", "sgemm"):
        setattr(cublas, name, lambda *_, name=name: events.append(f"cupy:{name}"))


def watch_compiler():
    """Remember each source. NVRTC compiles the package's own; CuPy's are CuPy's to get right."""
    from cupy.cuda import compiler, function

    compile_module = compiler._compile_module_with_cache

    def watched(source, *options, **more):
        state.source = source
        if "KERNEL " in source:
            return compile_module(source, *options, **more)
        module = function.Module()
        module.load(b"")
        module._set_mapping({name: name for name in more.get("name_expressions") or ()})
        return module

    compiler._compile_module_with_cache = watched


def give_copies_values():
    """CuPy copies with a kernel of its own, and a leaf's first gradient is a copy."""
    import cupy

    copy_by_kernel = cupy.ndarray.copy

    def copy_with_values(array, *arguments, **options):
        result = copy_by_kernel(array, *arguments, **options)
        if array.flags.c_contiguous and result.flags.c_contiguous:
            ctypes.memmove(result.data.ptr, array.data.ptr, array.nbytes)
        return result

    cupy.ndarray.copy = copy_with_values


def install(folder):
    """Returns the device. Compiled code goes into the folder."""
    state.folder = folder
    # CUB's reductions are built into the wheel, and call CUDA directly.
    os.environ.update(CUPY_ACCELERATORS="", CUPY_CACHE_DIR=str(folder))
    replace_cuda()
    replace_cublas()
    watch_compiler()
    give_copies_values()

    from minitransformer.kernels import devices
    from minitransformer.kernels.cuda.card import card

    devices.driver_version = lambda: 13000
    device = devices.open_device("cuda")
    card().cublas = emulator.numpy_cublas()
    card().cublaslt, card().checker = emulator.NumpyCublasLt(), emulator.Trusting()
    return device
