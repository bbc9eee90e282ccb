"""What `--data` and `--langs` mean: a named corpus, a folder, or one file of pairs."""

import difflib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from minitransformer.data.cache import digest_of, key_of
from minitransformer.data.corpus import SPLITS, Corpus, Split, safe_name
from minitransformer.data.folders import open_folder, open_stem
from minitransformer.data.formats import plain_name, reader_for
from minitransformer.data.languages import split_languages
from minitransformer.data.multi30k import open_multi30k
from minitransformer.data.tables.headings import Columns, parse_columns
from minitransformer.data.text import Pair
from minitransformer.data.wmt14 import open_wmt14
from minitransformer.messages import UserError, note

__all__ = ["NAMED", "Corpus", "open_corpus"]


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
    langs: str = "en-de",
    *,
    encoding: str = "utf-8-sig",
    columns: str | None = None,
) -> Corpus:
    """The corpus that `data` names. A folder that has a corpus's name is written ./name.

    Of several, the first gives the validation and test pairs, and the rest add training pairs.
    `columns` gives every table's source and target, as in "2,1" or "English,German".
    """
    languages = split_languages(langs)
    chosen = None if columns is None else parse_columns(columns)
    names = [data] if isinstance(data, str | os.PathLike) else list(data)
    first, *rest = (_open_one(name, languages, encoding, chosen) for name in names or [""])
    if chosen and not any(corpus.has_columns for corpus in (first, *rest)):
        note(f"Warning: --columns is ignored, since {first.description} is not a table.")
    for corpus in rest:
        if "train" not in corpus.splits:
            raise UserError(f"{corpus.description} has no training files to add.")
    if not rest:
        return first
    more = "1 more corpus" if len(rest) == 1 else f"{len(rest)} more corpora"
    return replace(first, description=f"{first.description} with {more}", added=tuple(rest))


def _open_one(
    data: str | Path, languages: tuple[str, str], encoding: str, columns: Columns | None
) -> Corpus:
    if isinstance(data, str) and data in NAMED:
        return NAMED[data](languages)
    path = Path(data).expanduser()
    if data and path.is_dir():  # An unset shell variable must not mean the current folder.
        return open_folder(path, languages, encoding, columns)
    if path.is_file():
        return _open_file(path, languages, encoding, columns)
    if data and (corpus := open_stem(path, languages, encoding)):
        return corpus
    nearest = difflib.get_close_matches(str(data).lower(), NAMED, n=1)
    raise UserError(
        f"--data {data}: no such file or folder, and not one of {', '.join(NAMED)}."
        + (f" Did you mean {nearest[0]}?" if nearest else "")
    )


def _open_file(
    path: Path, languages: tuple[str, str], encoding: str, columns: Columns | None
) -> Corpus:
    return Corpus(
        name=safe_name(plain_name(path).stem),
        description=f"{path} ({'-'.join(languages)})",
        languages=languages,
        splits={"train": Split(path.name, reader_for(path, languages, encoding, columns))},
        # The name counts because it may give the order of the columns.
        identify=lambda: [encoding, path.name, digest_of(path), *(columns or ())],
        has_columns=plain_name(path).suffix not in (".tmx", ".xml"),
    )
