"""What an experiment measured, as it is stored and shown."""

import io
import json
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

from minitransformer.files import write_atomically, write_together
from minitransformer.messages import UserError
from minitransformer.runs.storage import DamagedFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
NAMES = ("layers", "baselines", "ablations", "heads", "parsing")
RESULTS, TABLE, FIGURE = "results.json", "table.md", "figure.png"
Row: TypeAlias = dict[str, Any]


def experiment_named(name: str) -> ModuleType:
    if name not in NAMES:
        raise UserError(f"There is no experiment {name!r}. Choose one of {', '.join(NAMES)}.")
    return import_module(f"minitransformer.experiments.{name}")


def as_json(content: Row) -> bytes:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, ensure_ascii=False)
    return f"{text}\n".encode()


def write_json(path: Path, content: Row) -> None:
    write_atomically(path, as_json(content))


def read_json(path: Path) -> Row:
    try:
        content: Row = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = content.pop("format_version") > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedFile(f"{path} is damaged ({error!r}). Delete it and run again.") from error
    if newer:
        raise UserError(f"{path} is from a newer minitransformer. Upgrade to read it.")
    return content


@dataclass(frozen=True)
class Results:
    """`rows` has one entry for each measurement made. It may lack those that are still to come."""

    experiment: str
    size: str
    data: str | None  # what to call the corpus, without its path
    hardware: list[str]
    rows: dict[str, Row]

    @property
    def corpus(self) -> str:
        """What a table or a title calls the data."""
        return "the generated phrasebook" if self.data == "phrasebook" else str(self.data)

    def table(self) -> str:
        """Markdown, which reads as well at a terminal."""
        return str(experiment_named(self.experiment).table(self))

    def figure(self) -> "Figure":
        figure: Figure = experiment_named(self.experiment).figure(self)
        return figure

    def write(self, folder: Path) -> None:
        picture = io.BytesIO()
        self.figure().savefig(picture, format="png", dpi=110)
        files = {RESULTS: as_json(asdict(self)), TABLE: f"{self.table()}\n".encode()}
        files[FIGURE] = picture.getvalue()
        write_together({folder / name: content for name, content in files.items()})

    def _repr_markdown_(self) -> str:
        return self.table()
