"""A user's folder: line-aligned files, tables, or Parquet files as Hugging Face lays them out."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from minitransformer.data.cache import digest_of
from minitransformer.data.corpus import SPLITS, Corpus, Split, safe_name
from minitransformer.data.formats import PAIR_FILES, WITH_COLUMNS, plain_name, reader_for
from minitransformer.data.languages import same_code
from minitransformer.data.parquet import find_shards, read_parquet
from minitransformer.data.tables.headings import Columns
from minitransformer.data.text import Pair, read_parallel
from minitransformer.messages import UserError, note

STEMS = {"train": ("train",), "val": ("val", "valid", "validation", "dev"), "test": ("test",)}
# Windows editors add ".txt" unasked.
ENDINGS = ("", ".gz", ".txt", ".txt.gz", ".sgm", ".sgm.gz")
_SPLIT_WORDS = {word: split for split, words in STEMS.items() for word in words}
_SPLIT_WORDS |= {"newsdev": "val", "tst": "test", "devtest": "test", "newstest": "test"}


class Part(NamedTuple):
    """Files that are read together."""

    name: str
    files: list[Path]
    read: Callable[[], Iterator[Pair]]


def open_folder(
    folder: Path, languages: tuple[str, str], encoding: str, columns: Columns | None = None
) -> Corpus:
    files = _files_in(folder)
    parts: dict[str, list[Part]] = {}
    for split, stems in STEMS.items():
        if sides := _sides(files, split, languages):
            parts[split] = [_aligned(*sides, encoding)]
        elif shards := find_shards(folder, stems, languages):
            name = shards[0].name if len(shards) == 1 else f"{len(shards)} Parquet files"
            parts[split] = [Part(name, shards, partial(read_parquet, shards, languages, columns))]
    if "train" not in parts:
        others = _published_parts(files, languages, encoding, columns)
        others = {split: found for split, found in others.items() if split not in parts}
        if len(others.get("train", [])) > 1 and "test" in parts:
            del others["train"]  # The folder can still be scored on.
        if len(others.get("train", [])) > 1:
            raise _several_corpora(folder, others["train"], languages)
        for split, found in others.items():
            note(f"{folder}: {SPLITS[split]} pairs from {', '.join(part.name for part in found)}.")
        parts |= others
    if not parts.keys() & {"train", "test"}:
        seen = ", ".join(path.name for path in files[:6]) + (", ..." if len(files) > 6 else "")
        raise UserError(
            f"{folder} has no train.{languages[0]} and train.{languages[1]} (plain or .gz); it "
            f"holds {seen or 'no files'}. Rename the files, set --langs, or name one table file."
        )
    parts = {split: parts[split] for split in STEMS if split in parts}
    used = [path for found in parts.values() for part in found for path in part.files]
    _note_unused([path for path in files if path not in used], languages)
    return _corpus(folder, parts, languages, [encoding, *(columns or ())])


def open_stem(stem: Path, languages: tuple[str, str], encoding: str) -> Corpus | None:
    """Two files by the name that they share: Europarl.de-en for Europarl.de-en.en and .de."""
    files = _files_in(stem.parent) if stem.parent.is_dir() else []
    if sides := _sides_by_stem(files, languages).get(stem.name):
        return _corpus(stem, {"train": [_aligned(*sides, encoding)]}, languages, [encoding])
    return None


def _corpus(
    path: Path, parts: dict[str, list[Part]], languages: tuple[str, str], options: list[str]
) -> Corpus:
    def read(split: str) -> Iterator[Pair]:
        return chain.from_iterable(part.read() for part in parts[split])

    used = [file for found in parts.values() for part in found for file in part.files]
    return Corpus(
        name=safe_name(path.resolve().name),
        description=f"{path} ({'-'.join(languages)})",
        languages=languages,
        splits={
            split: Split(", ".join(part.name for part in found), partial(read, split))
            for split, found in parts.items()
        },
        identify=lambda: [*options, *((file.name, digest_of(file)) for file in used)],
        has_columns=any(plain_name(file).suffix in WITH_COLUMNS for file in used),
    )


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror or error}.") from None


def _aligned(source: Path, target: Path, encoding: str) -> Part:
    read = partial(read_parallel, source, target, encoding)
    return Part(f"{source.name} and {target.name}", [source, target], read)


def _published_parts(
    files: list[Path], languages: tuple[str, str], encoding: str, columns: Columns | None
) -> dict[str, list[Part]]:
    """Files as OPUS, IWSLT and Hugging Face name them. A word in the name gives the split."""
    parts: dict[str, list[Part]] = {}
    for stem, sides in _sides_by_stem(files, languages).items():
        parts.setdefault(_split_named(stem) or "train", []).append(_aligned(*sides, encoding))
    aligned = set(parts)
    for path in files:
        split = _split_named(path.name)
        if split and split not in aligned and plain_name(path).suffix in PAIR_FILES:
            read = reader_for(path, languages, encoding, columns)
            parts.setdefault(split, []).append(Part(path.name, [path], read))
    return parts


def _split_named(name: str) -> str | None:
    words = [] if name.startswith(".") else re.findall(r"[a-z]+", name.lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


def _sides_by_stem(files: list[Path], languages: tuple[str, str]) -> dict[str, tuple[Path, Path]]:
    """The files whose names differ only in the language's code at the end."""
    found: tuple[dict[str, Path], dict[str, Path]] = {}, {}
    for path in files:
        name = re.sub(r"(\.(txt|sgm|xml))?(\.gz)?$", "", path.name, count=1, flags=re.IGNORECASE)
        stem, _, code = name.rpartition(".")
        stem = re.sub(r"[-.](src|ref)$", "", stem)  # as in newstest2014-deen-src.en.sgm
        for side, language in zip(found, languages, strict=True):
            if same_code(code, language) and not path.name.startswith("."):
                side.setdefault(stem, path)
    return {stem: (path, found[1][stem]) for stem, path in found[0].items() if stem in found[1]}


def _several_corpora(folder: Path, parts: list[Part], languages: tuple[str, str]) -> UserError:
    names = (next(iter(_sides_by_stem(part.files, languages)), part.name) for part in parts[:3])
    return UserError(
        f"{folder} holds {len(parts)} sets of training files. Name those to use: "
        + " ".join(f'--data "{folder / name}"' for name in names)
    )


def _sides(files: list[Path], split: str, languages: tuple[str, str]) -> tuple[Path, Path] | None:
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


def _side(files: list[Path], split: str, language: str) -> Path | None:
    names = {f"{stem}.{language}{ending}".lower() for stem in STEMS[split] for ending in ENDINGS}
    matches = [path for path in files if path.name.lower() in names]
    if len(matches) > 1:
        raise UserError(f"Both {matches[0]} and {matches[1].name} exist; move one of them away.")
    return matches[0] if matches else None


def _note_unused(files: list[Path], languages: tuple[str, str]) -> None:
    """A file such as test2016.en was probably meant to be read."""
    endings = tuple(f".{code}{ending}".lower() for code in languages for ending in ENDINGS)
    endings += (".parquet", *PAIR_FILES)
    names = [p.name for p in files if p.name.lower().endswith(endings) and p.name[0] != "."]
    if names:
        note(f"Not read: {', '.join(names[:6])}. Splits are named like val.{languages[0]}.")
