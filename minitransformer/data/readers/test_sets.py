"""One side of a test set, from a plain, gzip, SGML or WMT XML file.

WMT's XML, used since 2021, keeps the source, the references and systems' output in one file.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from minitransformer.data.languages import codes_for
from minitransformer.data.readers.notes import note_once
from minitransformer.data.readers.xml_files import elements, text_of
from minitransformer.data.text import Pair, file_lines, one_line, open_bytes
from minitransformer.messages import UserError

_DATASET = re.compile(rb"\W*(<\?xml[^>]*>\s*)?(<!(?:.|\n)*?>\s*)?<dataset[\s>]")
_SIDES = {"src": "source", "ref": "reference", "hyp": "system output"}


class _Version(NamedTuple):
    side: str
    language: str
    author: str


def read_sources(path: Path, encoding: str = "utf-8-sig", language: str | None = None) -> list[str]:
    return _only(_read_side(path, "src", encoding, language), path)


def read_hypotheses(
    path: Path, encoding: str = "utf-8-sig", language: str | None = None
) -> list[str]:
    return _only(_read_side(path, "hyp", encoding, language), path)


def read_references(
    path: Path, encoding: str = "utf-8-sig", language: str | None = None
) -> list[list[str]]:
    """The sentences of each translator. One that a translator left out is empty."""
    return list(_read_side(path, "ref", encoding, language).values())


def read_wmt_pairs(path: Path, languages: tuple[str, str], encoding: str) -> Iterator[Pair]:
    """The sources of WMT's XML, each with its first reference."""
    with open_bytes(path) as stream:
        if not _is_wmt_xml(stream):
            raise UserError(
                f"{path} is not WMT's XML with sources and references. For one file a language, "
                "give --data their folder; a translation memory is named .tmx."
            )
    references = read_references(path, encoding, languages[1])
    if len(references) > 1:
        note_once(f"{path} has {len(references)} references, and the first is read.")
    first = (next(filter(None, versions), "") for versions in zip(*references, strict=True))
    return zip(read_sources(path, encoding, languages[0]), first, strict=True)


def _only(versions: dict[str, list[str]], path: Path) -> list[str]:
    if len(versions) > 1:
        raise UserError(f"{path} holds several versions ({', '.join(versions)}). Keep one.")
    return next(iter(versions.values()))


def _read_side(path: Path, side: str, encoding: str, language: str | None) -> dict[str, list[str]]:
    with open_bytes(path) as stream:
        if _is_wmt_xml(stream):
            return _xml_side(stream, str(path), side, language)
        return {"": list(file_lines(stream, str(path), encoding))}


def _is_wmt_xml(stream: io.BufferedReader) -> bool:
    return bool(_DATASET.match(stream.peek(4096).replace(b"\0", b"")))  # NULs are UTF-16's


def _xml_side(
    stream: io.BufferedReader, name: str, side: str, language: str | None
) -> dict[str, list[str]]:
    """Each translator's or system's sentences, in the order of the source's segments."""
    rows = _segments(stream, name)
    keys = list(dict.fromkeys(key for row in rows for key in row if key.side == side))
    if not keys:
        raise UserError(f"{name} has no <{side}> segments, so it cannot be the {_SIDES[side]}.")
    codes = {key.language for key in keys}
    if language and codes != {""}:
        wanted = codes_for(language, codes)
        if not wanted:
            raise UserError(
                f"{name}: its {_SIDES[side]} is in {', '.join(sorted(codes))}, not {language}."
            )
        keys = [key for key in keys if key.language in wanted]
    return {" ".join(key).strip(): [row.get(key, "") for row in rows] for key in keys}


def _segments(stream: io.BufferedReader, name: str) -> list[dict[_Version, str]]:
    """Every version of each segment. Those that sacreBLEU leaves out are left out."""
    rows: list[dict[_Version, str]] = []
    total = 0
    for document in elements(stream, name, "doc"):
        segments: dict[str, dict[_Version, str]] = {}
        for part in (part for side in _SIDES for part in document.findall(side)):
            author = part.get("translator") or part.get("system", "")
            key = _Version(part.tag, part.get("lang") or part.get("language", ""), author)
            for place, segment in enumerate(part.iter("seg"), 1):
                texts = segments.setdefault(segment.get("id", str(place)), {})
                texts[key] = one_line(text_of(segment), f"{name}: a <seg>")
        total += len(segments)
        if "testsuite" not in document.attrib:
            rows += segments.values()
    translated = [row for row in rows if any(row[key] for key in row if key.side == "ref")]
    rows = translated or rows
    if len(rows) < total:
        note_once(f"{name}: skipped {total - len(rows):,} test-suite or untranslated segment(s).")
    return rows
