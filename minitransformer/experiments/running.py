"""Running an experiment by name, and reading the results that come with the package."""

from collections.abc import Sequence
from pathlib import Path

from minitransformer.data.corpora import DEFAULT_LANGS, NAMED
from minitransformer.experiments.results import Results, experiment_named, read_json, write_json
from minitransformer.experiments.study import Study
from minitransformer.kernels.devices import open_device
from minitransformer.messages import UserError, note
from minitransformer.training.parallel.ranks import launched_as
from minitransformer.training.planning.claim import RUNS
from minitransformer.training.planning.plan import DEFAULT_ENCODING

RECORDED = Path(__file__).parent / "recorded"
STUDY = "study.json"
TAKE_LANGS = ("baselines", "ablations", "heads")


def run(
    name: str,
    *,
    size: str = "quick",
    data: str | Path | None = None,
    langs: str | None = None,
    out: str | Path | None = None,
    only: str | Sequence[str] = (),
    device: str = "auto",
    encoding: str = DEFAULT_ENCODING,
) -> Results:
    """`minitransformer experiment NAME`. Called again, it resumes.

    With `only`, it makes just the measurements whose names contain one of these.
    """
    experiment = experiment_named(name)
    if size not in experiment.DATA:
        raise UserError(f"{name} has no size {size!r}. Choose from {', '.join(experiment.DATA)}.")
    if launched_as()[1] > 1:
        raise UserError("An experiment runs in one process. To spread it out, use --only.")
    if data is not None and not any(experiment.DATA.values()):
        raise UserError(f"The experiment {name} reads no corpus. Leave out --data.")
    if langs is not None and name not in TAKE_LANGS:
        raise UserError(f"The experiment {name} has no choice of languages. Leave out --langs.")
    if data == "":
        raise UserError("--data is empty. Name a corpus or give a path.")
    location = experiment.DATA[size]
    if data is not None:
        location = str(data) if data in NAMED else str(Path(data).expanduser().resolve())
    folder = RUNS / f"{name}-{size}" if out is None else Path(out).expanduser()
    chosen = open_device(device)
    purpose = {"experiment": name, "size": size, "data": location}
    claim(folder, purpose | ({"langs": langs} if langs else {}))
    parts = [only] if isinstance(only, str) else only
    study = Study(folder, size, location, encoding, chosen, parts, langs)
    experiment.measure(study)
    for part in study.only:
        if not any(part in key for key in study.keys):
            raise UserError(f"--only {part} matches none of: {', '.join(study.keys)}.")
    corpus = Path(location).name if location else None
    results = Results(name, size, corpus, sorted(study.hardware), study.rows)
    results.write(folder)
    note(f"{len(study.rows)} of {len(study.keys)} measurements, table and figure are in {folder}.")
    return results


def claim(folder: Path, purpose: dict[str, str | None]) -> None:
    """Refuse a folder that belongs to another study."""
    if (folder / "measured").exists() or any(folder.glob("runs/*")):
        if not (folder / STUDY).exists():
            raise UserError(f"{folder} is not an experiment's folder. Choose another --out.")
        usual = {"langs": DEFAULT_LANGS}
        for key, value in (usual | read_json(folder / STUDY)).items():
            if value != (usual | purpose).get(key):
                raise UserError(f"{folder} was begun with {key} {value}. Choose another --out.")
    elif not (folder / STUDY).exists() and any(folder.glob("[!.]*")):
        raise UserError(f"{folder} is not empty, and is not an experiment's. Choose another --out.")
    else:  # nothing was measured, so a mistyped --data leaves no trace
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / STUDY, purpose)


def recorded(name: str, size: str = "recorded") -> Results:
    """Our results at this size. docs/experiments.md says how they were made."""
    experiment_named(name)
    path = RECORDED / (f"{name}.json" if size == "recorded" else f"{name}-{size}.json")
    if not path.exists():
        raise UserError(f"The package has no results of {name} at the size {size!r}.")
    return Results(**read_json(path))
