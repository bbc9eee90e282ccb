"""`translate --attention`: translate every line, and draw the first sentence into a file."""

import io
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from minitransformer.files import write_atomically
from minitransformer.inference.attention_maps import attention_maps
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note

SUFFIXES = (".png", ".pdf", ".svg")


def check_picture_path(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"--attention {path} is a folder. Name a file, like attention.png.")
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"--attention {path}: the name must end in one of {', '.join(SUFFIXES)}.")
    if not path.parent.is_dir():
        raise UserError(f"--attention {path}: there is no folder {path.parent}.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


def stream_and_draw(
    translator: Translator,
    lines: Iterable[str],
    path: Path,
    *,
    beam: int | None = None,
    alpha: float | None = None,
) -> Iterator[str]:
    """As Translator.stream. The picture is made at once, for at a terminal the end never comes."""
    unanswered: deque[str] = deque()

    def remembered() -> Iterator[str]:
        for line in lines:
            unanswered.append(line)
            yield line

    sentences = 0
    for number, answer in enumerate(translator.stream(remembered(), beam=beam, alpha=alpha), 1):
        yield answer
        line = unanswered.popleft()
        if sentences > 1 or not translator.tokenizer.encode([line])[0]:
            continue
        sentences += 1
        if sentences == 1:
            picture = io.BytesIO()
            figure = attention_maps(translator, line, beam=beam, alpha=alpha).figure()
            figure.savefig(picture, format=path.suffix[1:].lower())
            write_atomically(path, picture.getvalue())
            note(f"Drew the attention of line {number} in {path}.")
        else:
            note("Only the first sentence is drawn; the others are just translated.")
    if not sentences:
        raise UserError(f"The input has no sentence to draw, so {path} was not written.")
