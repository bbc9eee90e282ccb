"""`train --seeds`: the same run once for each seed, in OUT/seed-N."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minitransformer.messages import UserError
from minitransformer.runs.folder import CONFIG, WEIGHTS, read_config, write_config
from minitransformer.training.reporting.metrics import CURVES, METRICS

PREFIX = "seed-"


def parse_seeds(text: str) -> list[int]:
    parts = text.replace(",", " ").split()
    if not parts or not all(part.isdecimal() for part in parts):
        raise UserError(f"--seeds {text}: write whole numbers with commas, as in --seeds 0,1,2.")
    return [int(part) for part in parts]


def seeds_in(folder: Path) -> dict[int, Path]:
    """The folder of each seed, in order. A folder that is itself a run has none."""
    if (folder / CONFIG).exists():
        return {}
    named = {path.name.removeprefix(PREFIX): path for path in folder.glob(f"{PREFIX}*/")}
    return dict(sorted((int(name), path) for name, path in named.items() if name.isdecimal()))


def make_folders(folder: Path, seeds: Sequence[int], resume: bool) -> dict[int, Path]:
    """All at the start, so that --resume knows which seeds are still to come."""
    if not seeds or len(set(seeds)) < len(seeds):
        raise UserError("--seeds needs one or more seeds, each of them once.")
    begun = [path for path in seeds_in(folder).values() if (path / CONFIG).exists()]
    if resume and not begun:
        raise UserError(f"There is no run of seeds in {folder} to resume.")
    if begun and not resume:
        raise UserError(f"{folder} already holds seeds. Add --resume, or choose another --out.")
    if not resume and folder.is_dir() and set(folder.iterdir()) - set(seeds_in(folder).values()):
        raise UserError(f"{folder} is not empty. Choose another --out.")
    folders = {seed: folder / f"{PREFIX}{seed}" for seed in seeds}
    try:
        for seed, path in folders.items():
            path.mkdir(parents=True, exist_ok=True)
            if resume and not (path / CONFIG).exists():
                begin_like(begun[0], path, seed)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    return folders


def begin_like(other: Path, folder: Path, seed: int) -> None:
    """Make a run at step 0 that has another's data, settings and code."""
    results = shutil.ignore_patterns(CONFIG, WEIGHTS, METRICS, CURVES, "checkpoints", ".lock")
    shutil.copytree(other, folder, ignore=results, dirs_exist_ok=True)
    config, tokenizer = read_config(other, None)
    write_config(folder, replace(config, seed=seed), tokenizer)
