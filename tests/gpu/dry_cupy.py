"""The real CuPy with no GPU under it. Call install() in a fresh process, before importing CuPy.

CuPy's modules reach CUDA through tables of function pointers, and here those point to driver.py.
"Device" memory is the host's. The package's kernels run in the emulator, and products and CuPy's
own kernels in NumPy. This leans on CuPy's internals, as of 14.3.
"""

import ctypes
import os
from ctypes import c_int, c_size_t, c_uint, c_void_p, py_object
from ctypes import c_ssize_t as pointer
from functools import partial
from types import SimpleNamespace

import numpy as np

from minitransformer.kernels.cuda import launcher
from tests.gpu import cupy_kernels, emulator
from tests.gpu.driver import Driver

PROPERTIES = {"name": b"dry", "major": 9, "minor": 0, "totalGlobalMem": 1 << 30}
ATTRIBUTES = {75: 9, 76: 0, 16: 132, 10: 32}  # capability, multiprocessors, warp size

gpu = Driver()
events, handles = gpu.events, gpu.handles
state = SimpleNamespace(source="", folder=None)
sources, functions, callbacks = {}, {}, []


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


def blocking_copy(*arguments):
    gpu.copy(*arguments)
    gpu.wait()


def load_module():
    handle = next(handles)
    sources[handle] = state.source
    return handle


def get_function(module, name):
    handle, source = next(handles), sources[module]
    ours = f"KERNEL {name}(" in source
    functions[handle] = (our_kernel if ours else cupys_kernel)(source, name)
    return handle


def frozen(arguments, sizes):
    """The driver copies a launch's arguments, so a graph keeps them as they were."""
    addresses = ctypes.cast(arguments, ctypes.POINTER(c_void_p))
    return [ctypes.string_at(addresses[i], size) for i, size in enumerate(sizes)]


def addresses_in(values):
    return (int.from_bytes(value[:8], "little") for value in values if len(value) >= 8)


def our_kernel(source, name):
    library = emulator.built(source, state.folder) if gpu.computing else None
    parameters = launcher.parameters_of(source, name, launcher.FLOAT32)
    sizes = [8 if each.pointer else each.dtype.itemsize for each in parameters]

    def run(grid, threads, values):
        cells = (ctypes.c_char_p * len(values))(*values)
        try:
            emulator.run(library, name, grid, threads, ctypes.addressof(cells))
        except emulator.KernelFault as fault:
            gpu.fault(fault)

    def launch(grid, threads, stream, arguments):
        values = frozen(arguments, sizes)
        work = partial(run, grid, threads, values)
        gpu.submit(f"ours:{name}", stream, work, addresses_in(values))

    return launch


def cupys_kernel(source, name):
    parameters = cupy_kernels.parameters_of(source, name) or []
    sizes = [each.size for each in parameters]
    function = cupy_kernels.function_of(name) if parameters else None
    kind = "float64" if "CArray<double" in source else "cupy" if function else "unknown"

    def run(values):
        try:
            with np.errstate(all="ignore"):
                if function:
                    function(*map(cupy_kernels.Parameter.value, parameters, values))
        except Exception as error:  # which a callback from C cannot raise
            gpu.fault(f"{name}: {error!r}")

    def launch(grid, threads, stream, arguments):
        values = frozen(arguments, sizes)
        traffic = sum(map(cupy_kernels.Parameter.nbytes, parameters, values))
        gpu.submit(f"{kind}:{name}", stream, partial(run, values), addresses_in(values), traffic)

    return launch


def launch(function, x, y, z, threads, ty, tz, shared, stream, arguments):
    functions[function]((x, y), threads, stream, arguments)


def replace_cuda():
    from cupy_backends.cuda.api import driver, runtime

    ignored = "setDevice _ensure_context streamDestroy eventDestroy streamWaitEvent graphDestroy"
    creators = "streamCreateWithPriority streamCreateWithFlags eventCreateWithFlags"
    transfer, filling = [pointer, pointer, c_size_t, c_int], [pointer, c_int, c_size_t]
    for row in [
        (ignored, None, [], lambda: None),
        ("deviceSynchronize streamSynchronize", None, [], gpu.wait),
        ("eventRecord", None, [pointer], gpu.record_event),
        ("eventSynchronize", None, [pointer], gpu.wait_for_event),
        ("eventQuery", py_object, [pointer], gpu.wait_for_event),
        (creators, pointer, [], lambda: next(handles)),
        ("getDevice pointerGetMemoryType", c_int, [], lambda: 0),
        ("pointerGetAttributes", py_object, [], lambda: runtime.PointerAttributes(0, 0, 0, 0)),
        ("getDeviceCount", c_int, [], lambda: 1),
        ("runtimeGetVersion driverGetVersion", c_int, [], lambda: 13000),
        ("deviceGetAttribute", c_int, [c_int], lambda which: ATTRIBUTES.get(which, 1024)),
        ("streamQuery", py_object, [], lambda: 0),
        ("malloc", pointer, [c_size_t], gpu.allocate),
        ("hostAlloc", pointer, [c_size_t], partial(gpu.allocate, pinned=True)),
        ("free freeHost", None, [pointer], gpu.free),
        ("memcpy", None, transfer, blocking_copy),
        ("memcpyAsync", None, [*transfer, pointer], gpu.copy),
        ("memset", None, filling, gpu.fill),
        ("memsetAsync", None, [*filling, pointer], gpu.fill),
        ("streamBeginCapture", None, [pointer], gpu.begin_capture),
        ("streamEndCapture", pointer, [], gpu.end_capture),
        ("streamIsCapturing", c_int, [pointer], lambda s: s != 0 and s == gpu.capturing),
        ("graphInstantiate", pointer, [pointer], lambda graph: graph),
        ("graphLaunch", None, [pointer, pointer], gpu.launch_graph),
        ("graphExecDestroy", None, [pointer], gpu.graphs.pop),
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
    """CuPy's own `@`, which refuses to be captured and computes in float32."""
    from cupy.cuda import get_current_stream
    from cupy_backends.cuda.libs import cublas

    library = emulator.NumpyCublas()
    library.submit = lambda work, *_: gpu.submit("product:cupy", get_current_stream().ptr, work)

    def call(function, *arguments):
        if gpu.capturing:
            raise NotImplementedError("calling cuBLAS API during stream capture is unsupported")
        assert function(emulator.HANDLE, *arguments, 68, -1) == 0

    def broadcast(handle, *arguments):
        *start, a, lda, b, ldb, beta, c, ldc, count = arguments
        call(library.batched, *start, a, 0, lda, b, 0, ldb, beta, c, 0, ldc, count)

    cublas.create, cublas.getMathMode = lambda: next(handles), lambda handle: 0
    cublas.getVersion = lambda handle: 131100
    cublas.destroy = cublas.setMathMode = cublas.setStream = lambda *_: None
    cublas.gemmEx = lambda handle, *arguments: call(library.gemm, *arguments[:-2])
    cublas.gemmStridedBatchedEx = lambda handle, *given: call(library.strided, *given[:-2])
    cublas.sgemmBatched = broadcast


def our_cublas():
    library = emulator.NumpyCublas()

    def submit(work, compute, addresses):
        if gpu.capturing and not library.workspace:
            gpu.fault("cuBLAS was captured without a workspace of ours")
        gpu.submit(f"product:{compute}", library.stream, work, [*addresses, library.workspace])

    library.submit = submit
    return library


def watch_compiler():
    """Remember each source. NVRTC compiles the package's own; CuPy's are CuPy's to get right."""
    from cupy.cuda import compiler, function

    compile_module = compiler._compile_module_with_cache

    def watched(source, *options, **more):
        state.source = source
        if "KERNEL " in source and gpu.computing:
            return compile_module(source, *options, **more)
        module = function.Module()
        module.load(b"")
        module._set_mapping({name: name for name in more.get("name_expressions") or ()})
        return module

    compiler._compile_module_with_cache = watched


def install(folder, computing=True):
    """Returns the device. Compiled code goes into the folder."""
    state.folder, gpu.computing = folder, computing
    # CUB's reductions are built into the wheel, and call CUDA directly.
    os.environ.update(CUPY_ACCELERATORS="", CUPY_CACHE_DIR=str(folder))
    replace_cuda()
    replace_cublas()
    watch_compiler()

    from minitransformer.kernels import devices
    from minitransformer.kernels.cuda.card import card

    devices.driver_version = lambda: 13000
    device = devices.open_device("cuda")
    card().cublas = our_cublas()
    card().cublaslt, card().checker = emulator.NumpyCublasLt(), emulator.Trusting()
    card().cublaslt.submit = lambda work: gpu.submit("product:epilogue", card().stream(), work)
    return device
