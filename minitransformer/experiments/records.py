"""Records: a fixed corpus and budget, and a test of whether a recipe beats the best one known.

A minute is worth more on some processors than on others. So the record's recipe is trained too, on
the same machine and in turn with the entry, and no stored score is compared with.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minitransformer.kernels.cpu.threads import core_count
from minitransformer.messages import UserError
from minitransformer.pieces import Table
from minitransformer.runs.folder import CONFIG, read_config
from minitransformer.training.reporting.comparison import compare
from minitransformer.training.reporting.comparison_result import SIGNIFICANT, Comparison
from minitransformer.training.run import train
from minitransformer.training.seeds import PREFIX

SEEDS = (0, 1, 2)
RECORD_PRESET = "fast"


@dataclass(frozen=True)
class Task:
    data: str
    cores: int
    minutes: float


TASKS = {"sprint": Task("multi30k", 1, 2), "five-minutes": Task("multi30k", 2, 5)}


def try_for_record(
    name: str,
    out: Path,
    *,
    preset: str = RECORD_PRESET,
    settings: Mapping[str, Any],
    own: Table | None = None,
    against: Path | None = None,
) -> Comparison:
    """Train the entry, and the record unless `against` holds it, and compare them on validation.

    Called again with the same folders, it goes on from where it was stopped.
    """
    if name not in TASKS:
        raise UserError(f"There is no task {name!r}. Choose {' or '.join(TASKS)}.")
    task = TASKS[name]
    for key in sorted(settings.keys() & {"steps", "threads"}):
        raise UserError(f"The task sets the budget, so an entry cannot set {key}.")
    if core_count() < task.cores:
        raise UserError(f"{name} needs {task.cores} cores, and only {core_count()} can be used.")
    record, entry = against or out / "record", out / "entry"
    for seed in SEEDS:
        train_seed(task, record, seed, RECORD_PRESET, {}, None)
        train_seed(task, entry, seed, preset, settings, own)
    files: dict[str, Any] = {"picture": out / "curves.png", "table": out / "table.md"}
    return compare([record, entry], data=task.data, split="val", own=own, device="cpu", **files)


def train_seed(
    task: Task, folder: Path, seed: int, preset: str, settings: Mapping[str, Any], own: Table | None
) -> None:
    """Resuming refuses a run with another recipe, and leaves a finished one as it is."""
    run = folder / f"{PREFIX}{seed}"
    if resume := (run / CONFIG).exists():
        config = read_config(run)[0]
        if (config.minutes, config.settings.threads) != (task.minutes, task.cores):
            raise UserError(f"{run} was trained with another budget than this task's.")
    train(
        task.data,
        preset=preset,
        settings={**settings, "threads": task.cores},
        minutes=task.minutes,
        seed=seed,
        own=own,
        out=run,
        resume=resume,
        device="cpu",
    )


def verdict(result: Comparison) -> str:
    record, entry = (each.bleu for each in result.models)
    gain = entry.score - record.score
    if entry.p_value is None or entry.p_value >= SIGNIFICANT:
        return f"No new record: a difference of {gain:+.2f} BLEU is within the seeds' spread."
    return f"{'A new record' if gain > 0 else 'No new record'}: {gain:+.2f} BLEU."
