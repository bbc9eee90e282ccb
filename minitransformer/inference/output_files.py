"""Files that a command is asked to write. Their paths are checked before the long work."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from minitransformer.files import check_writable, write_atomically
from minitransformer.messages import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def check_output_path(path: Path, flag: str, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the files to be read."""
    if path.is_dir():
        raise UserError(f"{flag} {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise UserError(f"{flag} {path}: there is no folder {path.parent}.")
    if path.exists():
        given = (Path(each).expanduser() for each in inputs if each is not None)
        if any(each.is_file() and path.samefile(each) for each in given):
            raise UserError(f"{flag} {path} would overwrite the input. Choose another name.")
    check_writable(path)


def check_picture_path(
    path: Path, flag: str = "--attention", inputs: Iterable[str | Path | None] = ()
) -> None:
    check_output_path(path, flag, inputs)
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise UserError(
            f"{flag} {path}: the name must end in one of {', '.join(PICTURE_SUFFIXES)}."
        )


def picture_of(figure: "Figure", path: Path, dpi: int | None = None) -> bytes:
    """The figure in the format that the path's suffix names."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=dpi)
    return picture.getvalue()


def save_figure(figure: "Figure", path: Path, dpi: int | None = None) -> None:
    write_atomically(path, picture_of(figure, path, dpi))
