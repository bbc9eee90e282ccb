"""Finding out at the start whether this process is one of several."""

import os
from functools import cache

from minitransformer.messages import UserError
from minitransformer.training.parallel.ranks import (
    ALONE,
    Ranks,
    launched_as,
    leave_the_message_to_rank_0,
)


@cache
def world() -> Ranks:
    """The ranks that this process was started among."""
    size = launched_as()[1]
    if size == 1:
        return ALONE
    os.environ.setdefault("MPIR_CVAR_SUPPRESS_ABORT_MESSAGE", "1")  # ours names the cause
    try:
        from minitransformer.training.parallel.mpi import MpiRanks
    except (ImportError, RuntimeError):  # the second is mpi4py without an MPI library
        leave_the_message_to_rank_0(1)
        raise UserError(
            f"{size} processes were launched, and they need mpi4py and an MPI library to train "
            'together: pip install "minitransformer[mpi]"'
        ) from None
    ranks = MpiRanks()
    if ranks.size != size:
        leave_the_message_to_rank_0(1)
        raise UserError(
            f"{size} processes were launched, but MPI sees {ranks.size}. Launch them with the "
            "mpiexec of the MPI library that mpi4py uses, or give srun its --mpi option."
        )
    return ranks
