"""The processes that share a run. Ranks is a single process; mpi.py has several."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import Device, open_device

# What each launcher calls the rank and the size: MPICH and its derivatives, Open MPI, Slurm's srun.
LAUNCHERS = (
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
GRACE_SECONDS = 2  # for a lower rank to report a mistake that both have met


class Ranks:
    """Every rank makes the same calls, in the same order."""

    rank, size = 0, 1
    on_this_machine = 1

    @property
    def leads(self) -> bool:
        """Rank 0 alone writes files and prints."""
        return self.rank == 0

    @property
    def cores(self) -> int:
        """This rank's share of the machine."""
        return core_count()

    def open_device(self, name: str) -> Device:
        return open_device(name)

    def broadcast(self, value: Any = None) -> Any:
        """Rank 0's value, on every rank."""
        return value

    def sum(self, array: Array) -> None:
        """All-reduce: replace a flat array with its sum over the ranks."""

    def agree(self, seconds: float, stop: bool) -> tuple[float, bool]:
        """Rank 0's clock, which sets the rate and the end, and whether any rank must stop."""
        votes = np.array([seconds if self.leads else 0, stop], np.float64)
        self.sum(votes)
        return float(votes[0]), bool(votes[1])

    def wait(self) -> None:
        """A barrier: wait until every rank has come this far."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Within this block only rank 0 prints, and any rank's error ends the whole job."""
        yield


ALONE = Ranks()


def launched_as() -> tuple[int, int]:
    """(rank, size) from the launcher's variables, since importing mpi4py already starts MPI."""
    if in_slurms_shell():
        return 0, 1
    for rank, size in LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


def in_slurms_shell() -> bool:
    """`srun --pty bash` gives its shell rank 0's variables, though no other rank will join."""
    env = os.environ
    if "SLURM_PTY_PORT" not in env or env.get("SLURM_PROCID") != "0":
        return False
    if "OMPI_COMM_WORLD_RANK" in env or "MPI_LOCALNRANKS" in env:  # mpiexec, from that shell
        return False
    with suppress(OSError):  # srun from that shell: its tasks read from a pipe, not a terminal
        return not Path(f"/proc/{env.get('SLURM_TASK_PID')}/fd/0").is_fifo()
    return True


def leave_the_message_to_rank_0(code: int) -> None:
    """For a mistake that every rank meets before they can talk. Only rank 0 returns."""
    if launched_as()[0]:
        time.sleep(GRACE_SECONDS)  # some launchers kill the rest as soon as one exits
        sys.exit(code)
