"""`translate --attention`: translate every line, and draw the first sentence into a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from minitransformer.inference.attention_maps import attention_maps, maps_of_ids
from minitransformer.inference.output_files import check_picture_path, save_figure
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note
from minitransformer.search.sampling import Sampling

__all__ = ["check_picture_path", "drawing_the_first", "stream_and_draw"]


def drawing_the_first(
    translator: Translator,
    lines: Iterable[str],
    path: Path,
    *,
    beam: int | None = None,
    alpha: float | None = None,
    sampling: Sampling | None = None,
    split_sentences: bool = False,
) -> Iterator[tuple[int, list[str]]]:
    """As Translator.chunks. The picture is made at once, for at a terminal the end never comes."""
    sentences = 0
    for first_line, chunk in translator.chunks(lines, split_sentences):
        yield first_line, chunk
        for number, line in enumerate(chunk, first_line):
            for sentence in translator.sentences(line) if split_sentences else [line]:
                if sentences > 1 or not translator.tokenizer.encode([sentence])[0]:
                    continue
                sentences += 1
                if sentences == 2:
                    note("Only the first sentence is drawn; the others are just translated.")
                    continue
                if sampling:  # the line's number and the seed give the same draw again
                    [[drawn]] = translator.n_best([sentence], sampling=sampling, first_line=number)
                    [source] = translator.encode_sources([sentence])
                    maps = maps_of_ids(translator, source, drawn.ids)
                else:
                    maps = attention_maps(translator, sentence, beam=beam, alpha=alpha)
                save_figure(maps.figure(), path)
                note(f"Drew the attention of line {number} in {path}.")
    if not sentences:
        raise UserError(f"The input has no sentence to draw, so {path} was not written.")


def stream_and_draw(
    translator: Translator,
    lines: Iterable[str],
    path: Path,
    *,
    beam: int | None = None,
    alpha: float | None = None,
) -> Iterator[str]:
    """As Translator.stream, with the picture."""
    for first_line, chunk in drawing_the_first(translator, lines, path, beam=beam, alpha=alpha):
        yield from translator.translate(chunk, beam=beam, alpha=alpha, first_line=first_line)
