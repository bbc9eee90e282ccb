"""`translate --attention`: draw the first sentence into a file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from minitransformer.inference.attention.maps import maps_of_ids
from minitransformer.inference.output_files import picture_of
from minitransformer.inference.parts import parts_of
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note
from minitransformer.search.sampling import Sampling


def drawing_the_first(
    translator: Translator,
    lines: Iterable[str],
    path: Path,
    write: Callable[[bytes], None],
    *,
    beam: int | None = None,
    alpha: float | None = None,
    sampling: Sampling | None = None,
    split_sentences: bool | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """As Translator.chunks. `write` gets the picture for `path` as soon as there is a sentence."""
    settings, seen = translator.search_settings(beam, alpha, sampling), 0
    for first_line, chunk in translator.chunks(lines):
        yield first_line, chunk
        parts = parts_of(translator, chunk, split_sentences, first_line) if seen < 2 else []
        if parts and not seen:  # with sampling, the line's number and the seed give the same draw
            [[found]] = translator.candidates(parts[:1], 1, settings, sampling)
            write(picture_of(maps_of_ids(translator, parts[0].ids, found.ids).figure(), path))
            note(f"Drew the attention of line {parts[0].line} in {path}.")
        seen += len(parts)
        if parts and seen > 1:
            note("Only the first sentence is drawn; the others are just translated.")
    if not seen:
        raise UserError(f"The input has no sentence to draw, so {path} was not written.")
