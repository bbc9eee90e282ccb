"""Ranks over MPI. Importing this starts MPI, so only `joining.world` does."""

import atexit
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from minitransformer.backend import Array
from minitransformer.kernels.devices import Device, open_device
from minitransformer.messages import UserError
from minitransformer.training.interruption import Interrupted
from minitransformer.training.parallel.nccl import Nccl, take_gpu
from minitransformer.training.parallel.ranks import GRACE_SECONDS, Ranks

LONGEST_NAP = 0.02


class MpiRanks(Ranks):
    def __init__(self) -> None:
        self.world = pkl5.Intracomm(MPI.COMM_WORLD)  # plain pickles end at 2 GiB, below big's state
        self.machine = MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED)
        self.rank, self.size = self.world.rank, self.world.size
        self.on_this_machine = self.machine.size
        # The launcher may have bound each rank to cores of its own, or all to the same ones.
        allowed = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))(0)
        self.machine_cores = len(set().union(*self.machine.allgather(allowed)))
        self.nccl: Nccl | None = None
        self.joined = False

    @property
    def cores(self) -> int:
        return max(1, min(super().cores, self.machine_cores // self.on_this_machine))

    def open_device(self, name: str) -> Device:
        if name != "cpu":
            take_gpu(self.machine.rank)
        device = open_device(name)
        self.wait()
        if len(set(self.world.allgather(device.name))) > 1:
            raise UserError(
                "Some ranks have a working GPU and some have none. "
                "--device cuda says what is wrong, and --device cpu does without."
            )
        if device.name == "cuda" and self.nccl is None:
            self.nccl = Nccl(self.world, self.machine)
        return device

    def broadcast(self, value: Any = None) -> Any:
        self.wait()
        received = self.world.bcast(value)
        return value if self.leads else received

    def sum(self, array: Array) -> None:
        if self.nccl and not isinstance(array, np.ndarray):
            self.nccl.sum(array)
        else:
            self.wait()
            self.world.Allreduce(MPI.IN_PLACE, array)

    def wait(self) -> None:
        """MPI's own waits spin and ignore Ctrl-C, and rank 0 may be preparing data for an hour."""
        arrived, began = self.world.Ibarrier(), time.monotonic()
        while not arrived.Test():
            time.sleep(min(LONGEST_NAP, (time.monotonic() - began) / 50))

    @contextmanager
    def together(self) -> Iterator[None]:
        if self.joined:  # the command has a block around train's
            yield
            return
        self.joined = True
        try:
            with ExitStack() as stack:
                if not self.leads:
                    nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
                    stack.enter_context(redirect_stdout(nowhere))
                    stack.enter_context(redirect_stderr(nowhere))
                yield
        except Interrupted:  # which all ranks agreed on
            raise
        except BaseException as error:
            # The error goes on to be reported as usual. An ordinary exit would then wait for the
            # other ranks, which are waiting for this one.
            atexit.register(self.abort, 130 if isinstance(error, KeyboardInterrupt) else 1)
            self.give_way()
            raise
        finally:
            self.joined = False

    def give_way(self) -> None:
        """Of the ranks that fail together, the lowest reports and ends the job."""
        for higher in range(self.rank + 1, self.size):
            MPI.COMM_WORLD.Isend(b"", higher)
        deadline = time.monotonic() + (0 if self.leads else GRACE_SECONDS)
        while time.monotonic() < deadline:
            if MPI.COMM_WORLD.Iprobe():
                time.sleep(30 * GRACE_SECONDS)
            time.sleep(LONGEST_NAP)

    def abort(self, code: int) -> None:
        time.sleep(0.5)  # for the launcher to pass the message on
        self.world.Abort(code)
