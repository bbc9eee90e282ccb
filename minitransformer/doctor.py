"""What is installed, and whether the GPU computes what the CPU does."""

import platform
from collections.abc import Iterator
from importlib import metadata

from minitransformer import __version__
from minitransformer.kernels import devices
from minitransformer.kernels.cpu.threads import blas, core_count
from minitransformer.kernels.devices import NoGpu, open_device
from minitransformer.messages import UserError
from minitransformer.nn import ModelConfig
from minitransformer.runs.folder import SHIPPED_MODEL, WEIGHTS

LIBRARIES = ("numpy", "sentencepiece", "sacrebleu", "safetensors", "matplotlib", "requests")
CUPY_WHEELS = ("cupy", "cupy-cuda12x", "cupy-cuda13x")


def examine(device: str = "auto") -> Iterator[str]:
    """The lines of the report, as they are found. Ends with a UserError if the GPU is at fault.

    A machine without a GPU is at fault only if device is "cuda"; "cpu" leaves the GPU alone.
    """
    if device not in ("auto", "cuda"):
        open_device(device)  # refuses an unknown name
    yield from installation()
    if device == "cpu":
        return
    try:
        version = devices.driver_version()
    except NoGpu as absence:
        if device == "cuda":
            raise
        yield row("GPU", f"none. {str(absence).split('. ')[0]}, so all runs on the CPU.")
        return
    yield row("driver", f"runs CUDA {version // 1000}.{version % 1000 // 10}")
    open_device("cuda")
    yield from kernel_checks()


def row(name: str, value: str) -> str:
    return f"{name:<16} {value}"


def version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def installation() -> Iterator[str]:
    yield row("minitransformer", __version__)
    yield row("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for library in LIBRARIES:
        yield row(library, version_of(library) or "not installed")
    names = ", ".join(f"{each['internal_api']} {each['version']}" for each in blas().info())
    yield row("CPU", f"{core_count()} thread(s), BLAS: {names or 'not identified'}")
    yield row("shipped model", "present" if (SHIPPED_MODEL / WEIGHTS).exists() else "missing")
    wheels = [f"{name} {version}" for name in CUPY_WHEELS if (version := version_of(name))]
    conflict = " (these conflict: uninstall all, then install one)" if len(wheels) > 1 else ""
    yield row("CuPy", (", ".join(wheels) or "not installed") + conflict)


def kernel_checks() -> Iterator[str]:
    """Check anew: every kernel at the sizes of `base`, and at any that runs have used."""
    from minitransformer.kernels.cuda.card import card
    from minitransformer.kernels.cuda.checking.cases import cases_of
    from minitransformer.kernels.cuda.first_use import Check
    from minitransformer.kernels.cuda.guards import sizes_in
    from minitransformer.kernels.cuda.precision import precisions_of

    gpu, sizes, failed = card(), sizes_in(ModelConfig()), []
    precisions, checker = precisions_of(gpu.capability), gpu.checker
    size = f"{gpu.memory / 2**30:.0f} GiB, compute capability {gpu.capability / 10}"
    yield row("GPU", f"{gpu.name}, {size}; trains in {precisions[0]}")
    earlier = checker.forget()
    faults = sum(bool(verdict.fault) for verdict in earlier.values())
    yield row("earlier checks", f"{len(earlier)}, of which {faults} failed; all are repeated now")
    yield f"\n{'kernel':<30} {'precision':<10} beside the reference"
    for precision in precisions:
        names = dict.fromkeys(title.split(",")[0] for title in cases_of(precision))
        checks = [Check(name, precision, sizes.get(name, ())) for name in names]
        checks += [check for check in earlier if check.precision == precision]
        checker.run(checks)
        checks += [check for check in checker.verdicts if check.precision == precision]
        for check in sorted(set(checks), key=lambda each: (list(names).index(each.name), each)):
            fault, detail = checker.verdicts[check]
            title = f"{check.name} {'/'.join(map(str, check.sizes))}"
            outcome = f"{fault} ({detail})  FAILED" if fault else f"{detail}  ok"
            if not fault and check in earlier and earlier[check].fault:
                outcome = f"{detail} (earlier it {earlier[check].fault})  ok"
            yield f"{title:<30} {precision:<10} {outcome}"
            failed += [check.name] if fault else []
    if failed:
        advice = (
            "Use --device cpu, or train with --reference-ops."
            if "the whole model" in failed
            else "Runs use the slower references in their place, and stay right."
        )
        raise UserError(
            f"{len(failed)} kernel check(s) failed, the first in {failed[0]}. "
            f"Please report this output.\n{advice}"
        )
    yield "\nEvery kernel agrees with its reference."
