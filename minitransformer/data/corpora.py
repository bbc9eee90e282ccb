"""What `--data` and `--langs` mean: a named corpus, a folder, or one file of pairs."""

import difflib
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from minitransformer.data.cache import digest_of, key_of
from minitransformer.data.corpus import SPLITS, Corpus, Split, safe_name
from minitransformer.data.folders import open_folder
from minitransformer.data.multi30k import open_multi30k
from minitransformer.data.parquet import read_parquet
from minitransformer.data.tables import Table
from minitransformer.data.text import Pair
from minitransformer.data.wmt14 import open_wmt14
from minitransformer.messages import UserError

__all__ = ["NAMED", "Corpus", "open_corpus"]

SPREADSHEETS = {".xlsx", ".xls", ".ods", ".numbers"}
OTHER_FORMATS = {".zip", ".tar", ".tgz", ".bz2", ".xz", ".apkg", ".json", ".jsonl", ".tmx", ".xml"}


def open_phrasebook(languages: tuple[str, str], name: str = "phrasebook") -> Corpus:
    if set(languages) != {"en", "de"}:
        raise UserError(f"{name} has en-de and de-en, not --langs {'-'.join(languages)}.")

    def read(split: str) -> Iterator[Pair]:
        from minitransformer.data.phrasebook import pairs

        for english, german in pairs(split, name):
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


def open_corpus(data: str | Path, langs: str = "en-de", *, encoding: str = "utf-8-sig") -> Corpus:
    """The corpus that `data` names. A folder that has a corpus's name is written ./name."""
    languages = _parse_languages(langs)
    if isinstance(data, str) and data in NAMED:
        return NAMED[data](languages)
    path = Path(data).expanduser()
    if data and path.is_dir():  # An unset shell variable must not mean the current folder.
        return open_folder(path, languages, encoding)
    if path.is_file():
        return _open_file(path, languages, encoding)
    nearest = difflib.get_close_matches(str(data).lower(), NAMED, n=1)
    raise UserError(
        f"--data {data}: no such file or folder, and not one of {', '.join(NAMED)}."
        + (f" Did you mean {nearest[0]}?" if nearest else "")
    )


def _open_file(path: Path, languages: tuple[str, str], encoding: str) -> Corpus:
    plain = Path(path.name.lower().removesuffix(".gz"))
    if plain.suffix in SPREADSHEETS:
        raise UserError(f'{path} is a spreadsheet. Save it as "CSV UTF-8" and give that file.')
    if plain.suffix in OTHER_FORMATS:
        raise UserError(f"{path}: {plain.suffix} is not read. Unpack or export it as TSV or CSV.")
    if plain.suffix[1:] in languages or plain.suffix == ".sgm":
        raise UserError(f"{path} holds one language. Give --data the folder that has both.")
    read: Callable[[], Iterator[Pair]]
    if plain.suffix == ".parquet":
        read = partial(read_parquet, [path], languages)
    else:
        read = Table(path, languages, encoding).pairs
    return Corpus(
        name=safe_name(plain.stem),
        description=f"{path} ({'-'.join(languages)})",
        languages=languages,
        splits={"train": Split(path.name, read)},
        # The name counts because Tatoeba's tells the order of the columns.
        identify=lambda: [encoding, path.name, digest_of(path)],
    )


def _parse_languages(langs: str) -> tuple[str, str]:
    codes = re.fullmatch(r"(\w+)-(\w+)", langs.strip().lower())
    if codes is None or codes[1] == codes[2]:
        raise UserError(f"--langs takes two different codes such as en-de, not {langs!r}.")
    return codes[1], codes[2]
