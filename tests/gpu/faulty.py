"""The emulated card with bugs planted in it, checked on first use as a real card is.

python -m tests.gpu.faulty BUILD_FOLDER BUG,BUG... train --device cuda ...
"""

import sys

import numpy as np

from minitransformer.kernels import devices
from minitransformer.kernels.cuda import card
from minitransformer.kernels.cuda.checking import child as check_process
from minitransformer.kernels.cuda.checking.remembered import RememberingChecker
from tests.gpu.emulator import EmulatedCard

IN_SOURCES = {
    "wrong loss": ("log_total - expected", "log_total"),
    "crashing norm": ("if (row >= rows) return;", "*(volatile int*)8 = 0;"),
    "hanging embed": ("if (token >= tokens) return;", "for (volatile int spin = 1; spin;);"),
    "wrong cache": ("lanes_sum(total * fade) / 8", "lanes_sum(total * fade) / 7"),
    "wrong casts": ("store8(y + at, load8(x + at))", "store8(y + at, Eight{})"),
    "wrong wide norm": ("lanes_sum(sum) / WIDTH", "lanes_sum(sum) / min(WIDTH, 512)"),
    "wrong updater": ("= 1 / scaling[LOSS_SCALE]", "= 1"),
    "wrong bias pass": ("x += shift;", ""),
}


class CompileException(Exception):
    """CuPy's name for it."""


class FaultyCard(EmulatedCard):
    number, cuda_version, driver = 0, 13, "580.1"

    def __init__(self, folder, bugs):
        super().__init__(folder)
        self.bugs, self.checker = bugs, RememberingChecker()
        self.command = [sys.executable, "-m", "tests.gpu.faulty", str(folder), ",".join(bugs)]
        if "wrong cuBLAS" in bugs:  # reports success, and computes nothing
            self.cublas.cublasGemmEx = lambda *_: 0
        if "wrong cuBLASLt" in bugs:
            self.cublaslt.submit = lambda work: None

    def versions(self):
        return {"driver": self.driver}

    def compile(self, source, name):
        if "uncompilable continuations" in self.bugs and name == "best_tokens":
            raise CompileException("an unknown instruction\nand a long log")
        if "full memory" in self.bugs and is_child():
            raise MemoryError("the parent holds it all")
        for right, wrong in (IN_SOURCES[bug] for bug in self.bugs if bug in IN_SOURCES):
            source = source.replace(right, wrong)
        return super().compile(source, name)

    def launch(self, library, name, *arguments):
        if "hanging embed" in self.bugs and name == "embed":  # no need to wait two minutes
            check_process.SECONDS = 0.3
            check_process.restart_watchdog()
        super().launch(library, name, *arguments)


def is_child():
    return sys.argv[3:] == ["child"]


def install(folder, bugs, patch=setattr):
    faulty = FaultyCard(folder, bugs)
    patch(card, "_card", faulty)
    patch(devices, "driver_version", lambda: 13000)
    patch(check_process, "COMMAND", [*faulty.command, "child"])
    return faulty


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    np.seterr(all="ignore")
    install(sys.argv[1], sys.argv[2].split(","))
    if is_child():
        check_process.main()
    from minitransformer.cli import main

    del sys.argv[1:3]
    main()
