"""Markup that is read line by line, since its bare & and < are not valid XML.

WMT's and IWSLT's test sets have one <seg> a line. IWSLT's training files have plain sentences, and
above each talk some lines such as <url>...</url>.
"""

import html
import re
from collections.abc import Iterator
from itertools import chain

from minitransformer.data.readers.notes import note_once
from minitransformer.messages import UserError, note

_OPENING = re.compile(r"\s*<(\?xml|mteval|srcset|refset|tstset|doc|seg)[\s>]", re.IGNORECASE)
_SEGMENT = re.compile(r"<seg(?:\s[^>]*)?>(.*?)</seg>", re.IGNORECASE)
_SEGMENT_START = re.compile(r"<seg[\s>]", re.IGNORECASE)
_WMT_REFERENCE = re.compile(r"<ref\s[^>]*lang=")
_TALK_TAG = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)"
    r"(\s[^>]*)?>(.*</\1>)?\s*"
)
_TALK_ONLY = re.compile(r"\s*<(url|talkid)>")
# html.unescape alone would also rewrite "&copy" inside an address.
_ENTITY = re.compile(r"&#?\w+;")


def segments_or_lines(lines: Iterator[str], name: str) -> Iterator[str]:
    """A test set's segments, the sentences of IWSLT's talks, or else the lines as they are."""
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip() and not _TALK_TAG.fullmatch(line):
            break
    lines = chain(opening, lines)
    if any(map(_TALK_ONLY.match, opening)) and not _SEGMENT_START.search(opening[-1]):
        return _without_talk_tags(lines, name)
    if _OPENING.match(next(filter(str.strip, opening), "")):
        return _segments(lines, name)
    return warn_on_markup(lines, name)


def _without_talk_tags(lines: Iterator[str], name: str) -> Iterator[str]:
    count = 0
    for line in lines:
        if _TALK_TAG.fullmatch(line):
            count += 1
        else:
            yield line
    note_once(f"{name}: skipped {count:,} lines of IWSLT's tags, such as <url> and <title>.")


def warn_on_markup(lines: Iterator[str], name: str) -> Iterator[str]:
    """The same lines, with a warning at the first that looks like part of a test set."""
    for number, line in enumerate(lines, 1):
        is_markup = _OPENING.match(line)
        if is_markup:
            note(f"Warning: {name}, line {number} looks like SGML markup, and is read as text.")
        yield line
        if is_markup:
            break
    yield from lines


def _segments(lines: Iterator[str], name: str) -> Iterator[str]:
    count = 0
    for number, line in enumerate(lines, 1):
        if _WMT_REFERENCE.search(line) and count:
            raise UserError(
                f"{name} is WMT's XML, and holds both sources and references. Give it as --data "
                "itself, or as --source and --reference."
            )
        segments = _SEGMENT.findall(line)
        if len(segments) != len(_SEGMENT_START.findall(line)):
            raise UserError(f"{name}, line {number}: a <seg> must be closed on the same line.")
        count += len(segments)
        for segment in segments:
            yield _ENTITY.sub(lambda entity: html.unescape(entity[0]), segment).strip()
    if not count:
        raise UserError(f"{name} is markup without <seg> elements. Give one sentence a line.")
