"""Reading XML as a stream, and TMX translation memories with it."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from minitransformer.data.languages import codes_for
from minitransformer.data.readers.notes import note_once
from minitransformer.data.text import File, Pair, one_line, open_bytes
from minitransformer.messages import UserError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original document's formatting codes, and no text of the sentence.
_TMX_CODES = {"bpt", "ept", "it", "ph", "ut"}
MAX_DEPTH = 100


def elements(stream: BinaryIO, name: str, tag: str) -> Iterator[Element]:
    """Each element with this tag, whatever its namespace. It is freed once it has been used."""
    parents: list[Element] = []
    try:
        for event, element in iterparse(stream, events=("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                parents.append(element)
                if len(parents) > MAX_DEPTH:
                    raise UserError(f"{name}: elements nest past the limit of {MAX_DEPTH}.")
                continue
            parents.pop()
            if element.tag == tag:
                yield element
                if parents:
                    parents[-1].remove(element)
    except DefusedXmlException:
        raise UserError(
            f"{name} declares XML entities, which can expand without limit and are not read. "
            "Remove its <!ENTITY> lines."
        ) from None
    except (ParseError, ValueError, LookupError) as error:
        raise UserError(
            f"{name} cannot be read as XML: {error}. Export it again, as UTF-8."
        ) from None


def text_of(element: Element) -> str:
    """An element's text, with its layout's line ends and indentation as single spaces."""
    return " ".join(filter(None, (line.strip() for line in _inner_text(element).split("\n"))))


def _inner_text(element: Element) -> str:
    inner = (
        ("" if child.tag in _TMX_CODES else _inner_text(child)) + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner)


def read_tmx(path: File, languages: tuple[str, str]) -> Iterator[Pair]:
    """A pair from each translation unit that has both languages."""
    codes: Counter[str] = Counter()
    read = skipped = 0
    with open_bytes(path) as stream:
        for number, unit in enumerate(elements(stream, str(path), "tu"), 1):
            where = f"{path}, unit {number}"
            variants = [
                (variant.get(_XML_LANG) or variant.get("lang", ""), text_of(segment))
                for variant in unit.findall("tuv")
                for segment in variant.findall("seg")
            ]
            texts = dict(reversed(variants))  # of two translations into one language, the first
            codes.update(texts.keys())
            source, target = (codes_for(language, texts) for language in languages)
            if len(source) > 1 or len(target) > 1:
                raise UserError(
                    f"{where} has {', '.join(sorted(texts))}. Name the variety in --langs, "
                    f"such as {source[0] if source else languages[0]}-"
                    f"{target[0] if target else languages[1]}."
                )
            if source and target and source != target:
                read += 1
                yield one_line(texts[source[0]], where), one_line(texts[target[0]], where)
            else:
                skipped += 1
    if not read:
        found = f"Its languages are {', '.join(sorted(codes))}." if codes else "It has no <tu>."
        raise UserError(f"{path} has no pair for --langs {'-'.join(languages)}. {found}")
    if skipped:
        note_once(f"{path}: skipped {skipped:,} unit(s) without both {' and '.join(languages)}.")
