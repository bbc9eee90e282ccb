"""`score`: the log-probability that a model gives to each of some sentence pairs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from minitransformer.data.readers.direction import check_direction
from minitransformer.data.readers.test_sets import read_references, read_sources
from minitransformer.data.text import Pair, pair_lines, read_parallel
from minitransformer.inference.chunks import chunks_of_pairs
from minitransformer.inference.scored import Translation
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note
from minitransformer.pieces import Table


def pairs_in(source: str | Path, target: str | Path, encoding: str) -> Iterator[Pair]:
    """Plain files are read as they are needed, so they may be of any size."""
    source, target = Path(source).expanduser(), Path(target).expanduser()
    if ".xml" not in (source.name + target.name).lower():
        return read_parallel(source, target, encoding)
    first, *others = read_references(target, encoding)
    if others:
        note(f"{target} has {len(others) + 1} references, and the first is scored.")
    return pair_lines(read_sources(source, encoding), first, str(source), str(target))


def score_in_chunks(
    translator: Translator, pairs: Iterable[Pair], alpha: float | None = None
) -> Iterator[tuple[int, list[Pair], list[Translation]]]:
    """For each chunk: the number of its first line, its pairs, and their scores."""
    first_line = 1
    for chunk in chunks_of_pairs(pairs):
        if first_line == 1 and all(translator.languages):
            check_direction(chunk, translator.languages, "The source and target")
        sources, targets = zip(*chunk, strict=True)
        yield (
            first_line,
            chunk,
            translator.score(sources, targets, alpha=alpha, first_line=first_line),
        )
        first_line += len(chunk)
    if first_line == 1:
        raise UserError("There is nothing to score: the files are empty.")


def score(
    model: str | Path | None = None,
    *,
    source: str | Path,
    target: str | Path,
    langs: str | None = None,
    alpha: float | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> list[Translation]:
    """Score line i of the file `target` as the translation of line i of the file `source`."""
    translator = Translator.load(model, langs=langs, device=device, own=own, trust_code=trust_code)
    chunks = score_in_chunks(translator, pairs_in(source, target, encoding), alpha)
    return [each for _, _, scores in chunks for each in scores]
