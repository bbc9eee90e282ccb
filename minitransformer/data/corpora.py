"""What `--data` and `--langs` mean: a named corpus, a folder, a zip, or one file of pairs."""

import difflib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from minitransformer.data.cache import digest_of, key_of
from minitransformer.data.corpus import SPLITS, Corpus, Split, safe_name
from minitransformer.data.languages import split_languages
from minitransformer.data.named.multi30k import open_multi30k
from minitransformer.data.named.wmt14 import open_wmt14
from minitransformer.data.readers.direction import languages_in, sample_of
from minitransformer.data.readers.folders import open_folder, open_stem
from minitransformer.data.readers.formats import choices, plain_name, reader_for
from minitransformer.data.readers.notes import quietly
from minitransformer.data.readers.options import Options, Reading, parse_columns
from minitransformer.data.text import Pair
from minitransformer.messages import UserError, note

__all__ = ["NAMED", "Corpus", "open_corpus"]

DEFAULT_LANGS = "en-de"


def open_phrasebook(languages: tuple[str, str], name: str = "phrasebook") -> Corpus:
    if set(languages) != {"en", "de"}:
        raise UserError(f"{name} has en-de and de-en, not --langs {'-'.join(languages)}.")

    def read(split: str) -> Iterator[Pair]:
        from minitransformer.data.phrasebook import pairs

        for english, german in pairs(split, name, languages[0]):
            text = {"en": english, "de": german}
            yield text[languages[0]], text[languages[1]]

    return Corpus(
        name=name,
        description=f"{name} {'-'.join(languages)} (generated)",
        languages=languages,
        splits={
            split: Split(f"generated {word} split", partial(read, split))
            for split, word in SPLITS.items()
        },
        identify=lambda: [key_of(*read(split)) for split in SPLITS],
    )


NAMED: dict[str, Callable[[tuple[str, str]], Corpus]] = {
    "phrasebook": open_phrasebook,
    "phrasebook-1": partial(open_phrasebook, name="phrasebook-1"),
    "multi30k": open_multi30k,
    "wmt14": open_wmt14,
}


def open_corpus(
    data: str | Path | Sequence[str | Path],
    langs: str | None = None,
    *,
    encoding: str = "utf-8-sig",
    columns: str | None = None,
    readings: Sequence[str] = (),
) -> Corpus:
    """The corpus that `data` names. A folder that has a corpus's name is written ./name.

    Of several, the first gives the validation and test pairs, and the rest add training pairs.
    `columns` gives every table's source and target, as in "2,1" or "English,German". `langs` is
    en-de by default, or the languages found in those columns. `readings` is for resumed runs: it
    has a `Reading` for each corpus.
    """
    chosen = None if columns is None else parse_columns(columns)
    options = Options(split_languages(langs or DEFAULT_LANGS), encoding, chosen)
    names = [data] if isinstance(data, str | os.PathLike) else list(data) or [""]
    if chosen and not langs:
        with quietly():
            sample = sample_of(_open_one(names[0], options).pairs("all"))
        options = options._replace(languages=languages_in(sample, options.languages))
    ways = [*map(Reading, readings), *[Reading.BY_TEXT] * len(names)]
    first, *rest = (
        _open_one(name, options._replace(reading=way))
        for name, way in zip(names, ways, strict=False)
    )
    if chosen not in (None, ("1", "2")) and not any(each.has_columns for each in (first, *rest)):
        note(f"Warning: --columns is ignored, since {first.description} is not a table.")
    for corpus in rest:
        if "train" not in corpus.splits:
            raise UserError(f"{corpus.description} has no training files to add.")
    if not rest:
        return first
    more = "1 more corpus" if len(rest) == 1 else f"{len(rest)} more corpora"
    return replace(first, description=f"{first.description} with {more}", added=tuple(rest))


def _open_one(data: str | Path, options: Options) -> Corpus:
    if isinstance(data, str) and data in NAMED:
        return NAMED[data](options.languages)
    path = Path(data).expanduser()
    is_zip = path.suffix.lower() == ".zip" and path.is_file()
    if is_zip or (data and path.is_dir()):  # An unset variable must not mean the current folder.
        return open_folder(path, options)
    if path.is_file():
        return _open_file(path, options)
    if data and (corpus := open_stem(path, options)):
        return corpus
    nearest = difflib.get_close_matches(str(data).lower(), NAMED, n=1)
    raise UserError(
        f"--data {data}: no such file or folder, and not one of {', '.join(NAMED)}."
        + (f" Did you mean {nearest[0]}?" if nearest else "")
    )


def _open_file(path: Path, options: Options) -> Corpus:
    reader = reader_for(path, options)

    def identify() -> list[object]:
        given = options.encoding, path.name, digest_of(path), *(options.columns or ())
        return [*given, *choices([reader], options)]

    return Corpus(
        name=safe_name(plain_name(path).stem),
        description=f"{path} ({'-'.join(options.languages)})",
        languages=options.languages,
        splits={"train": Split(path.name, reader.pairs)},
        identify=identify,
        has_columns=plain_name(path).suffix not in (".tmx", ".xml"),
    )
