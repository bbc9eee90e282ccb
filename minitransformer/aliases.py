"""Modules and names that have moved since a release stay importable where they were released.

An import hook serves them from two tables, so nothing is imported until it is asked for.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

PACKAGE = "minitransformer."

MOVED_MODULES = {
    "data.rows": "data.tables.rows",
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
}

# From the released module, to each new module, to the names. "old=new" is a renaming.
MOVED_NAMES = {
    "course.answers": {"runs.sources": "is_library_wrapper"},
    "course.expect": {"course.comparison": "show"},
    "course.grading": {
        "course.catalog": "assignment",
        "course.grading.gradebook": "MONTH NOT_TEXT REPORTS as_text make_room table",
    },
    "course.judge": {"course.diagnosis.known": "IN_PLACE alike"},
    "data.cache": {"aliases": "write_whole"},
    "data.downloads": {"data.transfer": "TIMEOUT_SECONDS"},
    "data.languages": {"data.columns": "SOURCE TARGET find_columns meaning_of"},
    "data.phrasebook": {"data.phrasebook.annotated": "CANDIDATES HELD_OUT MIN_OCCURRENCES SEED"},
    "data.tables": {"data.tables.layout": "Layout"},
    "inference.attention_file": {"inference.output_files": "SUFFIXES=PICTURE_SUFFIXES"},
    "inference.translator": {
        "inference.searching": "FEWEST_TOKENS IN_RUNS_BUDGET SMALL_MODEL SMALL_MODEL_BUDGET"
    },
    "kernels.devices": {"aliases": "check_piece_names"},
    "runs.storage": {"files": "PARTIAL"},
    "training.gpu": {
        "training.gpu.passes": "as_views",
        "training.gpu.stepper": "ACTIVATION_SHARE GpuStepper",
    },
    "training.loop": {"training.reporting.recorder": "SAMPLES_SHOWN SECONDS_BETWEEN_DRAWINGS"},
    "training.parallel": {"aliases": "agree shared_step"},
    "training.run": {
        "training.planning.setup": "last_checkpoint",
        "training.reporting.result": "SAMPLES",
    },
}


def module_named(name: str) -> ModuleType:
    return import_module(PACKAGE + name)


def moved_name(module: str, name: str) -> Any:
    for home, names in MOVED_NAMES[module.removeprefix(PACKAGE)].items():
        for each in names.split():
            if each.partition("=")[0] == name:
                return getattr(module_named(home), each.rpartition("=")[2])
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class LoaderWithMovedNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = lambda name: moved_name(module.__name__, name)


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        ours = name.removeprefix(PACKAGE) if name.startswith(PACKAGE) else None
        if ours in MOVED_MODULES:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) if ours in MOVED_NAMES else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = LoaderWithMovedNames(name, spec.loader.path)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """The default module will do, since exec_module replaces it."""

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = module_named(MOVED_MODULES[name.removeprefix(PACKAGE)])


sys.meta_path.insert(0, Finder())


# Released functions whose successors take other arguments.


def agree(ranks: Any, seconds: float, stop: bool) -> tuple[float, bool]:
    return ranks.agree(seconds, stop)


def check_piece_names(own: Any) -> None:
    module_named("pieces").check_names(own)


def shared_step(stepper: Any, ranks: Any, pairs: Any, step: int, rate: float) -> Any:
    return module_named("training.step").train_step(stepper, pairs, step, rate, ranks)


def write_whole(path: Any, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    module_named("files").write_atomically(path, content)
