"""A user's code as part of a run: where each piece came from, and the folder's copy of it.

Nothing here runs a folder's code unless the caller passes trust_code.
"""

import ast
import functools
import hashlib
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.files import write_atomically
from minitransformer.messages import UserError, note
from minitransformer.nn.module import contents
from minitransformer.pieces import Function, Table
from minitransformer.runs.sources import CHAPTER, as_piece, execute, imported_files
from minitransformer.runs.storage import DamagedFile

CODE = "code"
# For each piece: {"file": its place under code/ or None, "sha256": ..., "checked": ...}
Record: TypeAlias = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Origin:
    """A piece's file, and the content of that file and of those it imports."""

    file: str | None  # None for a function that was passed from Python
    sources: Mapping[str, bytes]
    checked: bool = False  # it passed its exercise's check, so it does what the library's does

    @property
    def sha256(self) -> str:
        """Of the content alone, whatever the line endings: git changes them on Windows."""
        texts = (b"\n".join(source.splitlines()) for source in self.sources.values())
        return hashlib.sha256(b"\0".join(texts)).hexdigest()


def origin_of(function: Function) -> Origin:
    if isinstance(origin := getattr(function, "origin", None), Origin):
        return origin
    try:
        text = inspect.getsource(getattr(function, "func", function))
    except (OSError, TypeError):  # typed at a prompt, or no plain function
        text = getattr(function, "__qualname__", type(function).__qualname__)
    return Origin(None, {"": text.encode()})


def kept_as(path: Path) -> str:
    return f"{path.parent.name}/{path.name}" if path.parent.match(CHAPTER) else path.name


def piece_names(path: Path) -> list[str]:
    """The pieces that a file defines or assigns at its top level, found without running it."""
    try:
        body = ast.parse(path.read_bytes()).body
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{path} is not valid Python: {error}") from None
    defined = [node.name for node in body if isinstance(node, ast.FunctionDef)]
    for node in body:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda | ast.Name):
            defined += [target.id for target in node.targets if isinstance(target, ast.Name)]
    return [name for name in dict.fromkeys(defined) if name in pieces.names()]


def load_code(
    path: str | Path, names: Iterable[str] | None = None, *, checked: Iterable[str] = ()
) -> dict[str, Function]:
    """Run a Python file, and return its pieces and its `build`, to pass as `own`."""
    path = Path(path).expanduser().absolute()
    names = piece_names(path) if names is None else list(names)
    sources = {kept_as(each): each.read_bytes() for each in [path, *imported_files(path)]}
    try:
        defined = execute(sources[kept_as(path)], str(path))
    except (Exception, SystemExit) as error:
        raise UserError(f"{path} cannot be loaded. {type(error).__name__}: {error}") from None
    if "build" not in names:
        refuse_loose_weights(path, defined, names)
    return {
        name: marked(as_piece(defined[name]), Origin(kept_as(path), sources, name in checked))
        for name in names
        if callable(defined[name])
    }


def marked(function: Function, origin: Origin) -> Function:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    call.origin = origin  # type: ignore[attr-defined]
    return call


def refuse_loose_weights(path: Path, defined: dict[str, Any], names: list[str]) -> None:
    """A piece that reads a global weight: nothing would train that weight, or save it."""
    for piece in names:
        function = as_piece(defined[piece])
        used = inspect.getclosurevars(function).globals if inspect.isfunction(function) else {}
        for name, value in used.items():
            if any(isinstance(x, Tensor) and x.requires_grad for _, x in contents(value)):
                raise UserError(
                    f"{path.name}: {piece} uses the weight {name}, which no layer holds, so it "
                    "would never be trained or saved.\nPut it in a Module, return the model from "
                    "build(config, seed), and train with --model FILE."
                )


def record_of(own: Table) -> Record:
    origins = {name: origin_of(function) for name, function in own.items()}
    return {
        name: {"file": origin.file, "sha256": origin.sha256, "checked": origin.checked}
        for name, origin in sorted(origins.items())
    }


def files_of(own: Table) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for origin in map(origin_of, own.values()):
        for name, source in origin.sources.items() if origin.file else ():
            if files.setdefault(name, source) != source:
                raise UserError(f"Two different files of your code are called {name}. Rename one.")
    return files


def write_copy(folder: Path, own: Table) -> None:
    for name, source in files_of(own).items():
        (folder / CODE / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / CODE / name, source)


def load_copy(folder: Path, record: Record) -> dict[str, Function]:
    """Run the code that a folder keeps. Only for a folder that the user has said to trust."""
    own: dict[str, Function] = {}
    for file in dict.fromkeys(entry["file"] for entry in record.values() if entry["file"]):
        path, entries = folder / CODE / file, {n: e for n, e in record.items() if e["file"] == file}
        sources = [path, *imported_files(path)] if path.is_file() else []
        found = Origin(file, {str(each): each.read_bytes() for each in sources}).sha256
        if any(entry["sha256"] != found for entry in entries.values()):
            raise DamagedFile(f"{path} is missing, or is not the code that trained this run.")
        own |= load_code(path, entries, checked=[n for n, e in entries.items() if e["checked"]])
    if own:
        note(f"Running the code in {folder / CODE}: {', '.join(own)}.")
    return own


def differing(record: Record, own: Table) -> list[str]:
    """The recorded pieces that `own` lacks, or has in another version."""
    given = record_of(own)
    return [n for n, e in record.items() if given.get(n, {}).get("sha256") != e["sha256"]]


def described(names: Iterable[str]) -> str:
    return ", ".join("model" if name == "build" else name for name in names)


def refusal(folder: Path, record: Record, names: list[str], own: Table) -> UserError:
    files = list(dict.fromkeys(record[name]["file"] for name in names))
    changed = ", and the code given now is not the same" if set(names) & own.keys() else ""
    what = f"{folder} was trained with your own {described(names)}{changed}."
    if None in files:
        return UserError(f"{what}\nIt was passed from Python, so pass it again as `own`.")
    shown = files[0] if len(files) == 1 else "those files"
    return UserError(
        f"{what}\nName {shown} as it was then with --use, or read the copy in {folder / CODE} "
        "and run it with --trust-code."
    )
