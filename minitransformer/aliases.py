"""Modules that have moved since a release stay importable under their released names."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    f"minitransformer.{old}": f"minitransformer.{new}"
    for old, new in {
        "training.claim": "training.planning.claim",
        "training.display": "training.reporting.display",
        "training.estimates": "training.planning.estimates",
        "training.metrics": "training.reporting.metrics",
        "training.mpi": "training.parallel.mpi",
        "training.nccl": "training.parallel.nccl",
        "training.plan": "training.planning.plan",
        "training.progress": "training.reporting.progress",
        "training.ranks": "training.parallel.ranks",
        "training.sharded": "training.parallel.threads",
        "training.validation": "training.reporting.validation",
    }.items()
}


class MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


sys.meta_path.append(MovedModules())
