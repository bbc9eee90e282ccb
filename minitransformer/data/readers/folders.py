"""A user's folder or zip: line-aligned files, tables, or Parquet files as Hugging Face has them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from minitransformer.data.cache import digest_of
from minitransformer.data.corpus import SPLITS, Corpus, Split, safe_name
from minitransformer.data.languages import same_code
from minitransformer.data.readers.archives import open_zip
from minitransformer.data.readers.formats import (
    PAIR_FILES,
    WITH_COLUMNS,
    Reader,
    aligned_reader,
    choices,
    parquet_reader,
    plain_name,
    reader_for,
)
from minitransformer.data.readers.options import Options
from minitransformer.data.readers.parquet import find_shards
from minitransformer.data.readers.tables import Table
from minitransformer.data.text import File, Pair, open_bytes
from minitransformer.messages import UserError, note

STEMS = {"train": ("train",), "val": ("val", "valid", "validation", "dev"), "test": ("test",)}
# Windows editors add ".txt" unasked.
ENDINGS = ("", ".gz", ".txt", ".txt.gz", ".sgm", ".sgm.gz")
_SPLIT_WORDS = {word: split for split, words in STEMS.items() for word in words}
_SPLIT_WORDS |= {"newsdev": "val", "tst": "test", "devtest": "test", "newstest": "test"}
# What comes with a download, and what macOS and Excel leave beside a file.
_NO_DATA = re.compile(r"[._~]|(readme|licen[cs]e|copying|citation|info)(\b|_)", re.IGNORECASE)


class Part(NamedTuple):
    """Files that are read together."""

    name: str
    files: list[File]
    reader: Reader


def open_folder(path: Path, options: Options) -> Corpus:
    """The corpus in a folder or a zip archive, or in the one folder that it holds."""
    folder: File = path if path.is_dir() else open_zip(path)
    while not (parts := _parts_in(folder, options)):
        entries = [entry for entry in _entries(folder) if not _NO_DATA.match(entry.name)]
        if len(entries) != 1 or not entries[0].is_dir():
            source, target = options.languages
            seen = ", ".join(e.name for e in entries[:6]) + (", ..." if len(entries) > 6 else "")
            raise UserError(
                f"{folder} has no train.{source} and train.{target} (plain or .gz); it holds "
                f"{seen or 'no files'}. Rename the files, set --langs, or name one table file."
            )
        folder = entries[0]
    return _corpus(path, parts, options)


def open_stem(stem: Path, options: Options) -> Corpus | None:
    """Two files by the name that they share: Europarl.de-en for Europarl.de-en.en and .de."""
    files = _files_in(stem.parent) if stem.parent.is_dir() else []
    if sides := _sides_by_stem(files, options.languages).get(stem.name):
        return _corpus(stem, {"train": [_aligned(*sides, options)]}, options)
    return None


def _corpus(path: Path, parts: dict[str, list[Part]], options: Options) -> Corpus:
    def read(split: str) -> Iterator[Pair]:
        return chain.from_iterable(part.reader.pairs() for part in parts[split])

    def identify() -> list[object]:
        files = [path] if path.is_file() else [file for file in used if isinstance(file, Path)]
        contents = [(file.name, digest_of(file)) for file in files]
        return [options.encoding, *(options.columns or ()), *contents, *choices(readers, options)]

    readers = [part.reader for found in parts.values() for part in found]
    used = [file for found in parts.values() for part in found for file in part.files]
    return Corpus(
        name=safe_name(path.stem if path.is_file() else path.resolve().name),
        description=f"{path} ({'-'.join(options.languages)})",
        languages=options.languages,
        splits={
            split: Split(", ".join(part.name for part in found), partial(read, split))
            for split, found in parts.items()
        },
        identify=identify,
        has_columns=any(plain_name(file).suffix in WITH_COLUMNS for file in used)
        or any(isinstance(reader, Table) for reader in readers),
    )


def _parts_in(folder: File, options: Options) -> dict[str, list[Part]]:
    """Each split's files, or nothing if there are none to train or to test on."""
    files, languages = _files_in(folder), options.languages
    parts: dict[str, list[Part]] = {}
    for split, stems in STEMS.items():
        if sides := _sides(files, split, languages):
            parts[split] = [_aligned(*sides, options)]
        elif shards := find_shards(folder, stems, languages):
            name = shards[0].name if len(shards) == 1 else f"{len(shards)} Parquet files"
            parts[split] = [Part(name, shards, parquet_reader(shards, options))]
    if "train" not in parts:
        others = _published_parts(files, options)
        others = {split: found for split, found in others.items() if split not in parts}
        if not {*parts, *others} & {"train", "test"}:
            others |= _unnamed_parts(files, options)
        if len(others.get("train", [])) > 1 and "test" in parts:
            del others["train"]  # The folder can still be scored on.
        if len(others.get("train", [])) > 1:
            raise _several_corpora(folder, others["train"], languages)
        for split, found in others.items():
            note(f"{folder}: {SPLITS[split]} pairs from {', '.join(part.name for part in found)}.")
        parts |= others
    if not parts.keys() & {"train", "test"}:
        return {}
    used = [path.name for found in parts.values() for part in found for path in part.files]
    _note_unused([path for path in files if path.name not in used], languages)
    return {split: parts[split] for split in STEMS if split in parts}


def _entries(folder: File) -> list[File]:
    try:
        entries: list[File] = list(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror or error}.") from None
    return sorted(entries, key=lambda entry: Path(entry.name))


def _files_in(folder: File) -> list[File]:
    return [entry for entry in _entries(folder) if entry.is_file()]


def _aligned(source: File, target: File, options: Options) -> Part:
    reader = aligned_reader(source, target, options)
    return Part(f"{source.name} and {target.name}", [source, target], reader)


def _published_parts(files: list[File], options: Options) -> dict[str, list[Part]]:
    """Files as OPUS, IWSLT and Hugging Face name them. A word in the name gives the split."""
    parts: dict[str, list[Part]] = {}
    for stem, sides in _sides_by_stem(files, options.languages).items():
        parts.setdefault(_split_named(stem) or "train", []).append(_aligned(*sides, options))
    aligned = set(parts)
    for path in files:
        split = _split_named(path.name)
        if split and split not in aligned and plain_name(path).suffix in PAIR_FILES:
            parts.setdefault(split, []).append(Part(path.name, [path], reader_for(path, options)))
    return parts


def _unnamed_parts(files: list[File], options: Options) -> dict[str, list[Part]]:
    """Tables whose names do not say that they are for training, such as ManyThings' deu.txt."""
    files = [path for path in files if not _NO_DATA.match(path.name)]
    tables = [path for path in files if plain_name(path).suffix in PAIR_FILES | {".parquet"}]
    texts = [path for path in files if plain_name(path).suffix in (".txt", ".tab")]
    texts = list(filter(_has_separator, texts))
    # Several text files are more likely one for each language, unless they are named as splits.
    if not tables and (len(texts) == 1 or all(_split_named(path.name) for path in texts)):
        tables = texts
    parts: dict[str, list[Part]] = {}
    for path in tables:
        part = Part(path.name, [path], reader_for(path, options))
        parts.setdefault(_split_named(path.name) or "train", []).append(part)
    return parts


def _has_separator(path: File) -> bool:
    with open_bytes(path) as stream:
        return bool(re.search(rb"[\t,;|]", stream.read(10_000)))


def _split_named(name: str) -> str | None:
    words = [] if name.startswith(".") else re.findall(r"[a-z]+", name.lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


def _sides_by_stem(files: list[File], languages: tuple[str, str]) -> dict[str, tuple[File, File]]:
    """The files whose names differ only in the language's code at the end."""
    found: tuple[dict[str, File], dict[str, File]] = {}, {}
    for path in files:
        name = re.sub(r"(\.(txt|sgm|xml))?(\.gz)?$", "", path.name, count=1, flags=re.IGNORECASE)
        stem, _, code = name.rpartition(".")
        stem = re.sub(r"[-.](src|ref)$", "", stem)  # as in newstest2014-deen-src.en.sgm
        for side, language in zip(found, languages, strict=True):
            if same_code(code, language) and not path.name.startswith("."):
                side.setdefault(stem, path)
    return {stem: (path, found[1][stem]) for stem, path in found[0].items() if stem in found[1]}


def _several_corpora(folder: File, parts: list[Part], languages: tuple[str, str]) -> UserError:
    names = (next(iter(_sides_by_stem(part.files, languages)), part.name) for part in parts[:3])
    if not isinstance(folder, Path):
        return UserError(
            f"{folder} holds {len(parts)} sets of training files ({', '.join(names)}). "
            "Unpack it, and name those to use."
        )
    return UserError(
        f"{folder} holds {len(parts)} sets of training files. Name those to use: "
        + " ".join(f'--data "{folder / name}"' for name in names)
    )


def _sides(files: list[File], split: str, languages: tuple[str, str]) -> tuple[File, File] | None:
    source, target = (_side(files, split, language) for language in languages)
    if source and target:
        return source, target
    if present := source or target:
        absent = languages[1] if source else languages[0]
        stem = present.name.partition(".")[0]
        others = [
            p.name.split(".")[1] for p in files if p.name.startswith(f"{stem}.") and p != present
        ]
        langs = (languages[0], *others[:1]) if source else (*others[:1], languages[1])
        example = f", as in --langs {'-'.join(langs)}" if others else ""
        raise UserError(
            f"{present} has no partner: add {stem}.{absent}, "
            f"or set --langs (now {'-'.join(languages)}){example}."
        )
    return None


def _side(files: list[File], split: str, language: str) -> File | None:
    names = {f"{stem}.{language}{ending}".lower() for stem in STEMS[split] for ending in ENDINGS}
    matches = [path for path in files if path.name.lower() in names]
    if len(matches) > 1:
        raise UserError(f"Both {matches[0]} and {matches[1].name} exist; move one of them away.")
    return matches[0] if matches else None


def _note_unused(files: list[File], languages: tuple[str, str]) -> None:
    """A file such as test2016.en was probably meant to be read."""
    endings = tuple(f".{code}{ending}".lower() for code in languages for ending in ENDINGS)
    endings += (".parquet", *PAIR_FILES)
    names = [p.name for p in files if p.name.lower().endswith(endings) and p.name[0] != "."]
    if names:
        note(f"Not read: {', '.join(names[:6])}. Splits are named like val.{languages[0]}.")
