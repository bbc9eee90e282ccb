"""Fonts for a picture's text, since matplotlib's own has no Chinese, Thai or Devanagari."""

from collections.abc import Sequence

from matplotlib import get_cachedir
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from minitransformer.messages import note


def families_for(text: str) -> list[str]:
    """matplotlib's font.family, followed by installed fonts that have what it lacks of the text."""
    families = list(FontProperties().get_family())
    missing = {each for each in text if each.isprintable() and not _has(families, each)}
    # Last Resort draws a box for every character.
    installed = {
        font.name
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500) and "Last Resort" not in font.name
    }
    for family in sorted(installed, key=lambda name: ("Sans" not in name, name)):
        if not missing:
            break
        if found := {each for each in missing if _has([family], each)}:
            families.append(family)
            missing -= found
    if missing:
        note(
            f"No font has {' '.join(sorted(missing)[:10])}, so the picture shows codes. Install a "
            f"Noto font for that script, then delete fontlist*.json in {get_cachedir()}."
        )
    return families


def drawable(text: str, families: Sequence[str] | None = None) -> str:
    """The text, with a code in place of each character that would be blank or an empty box."""
    families = families or FontProperties().get_family()
    return "".join(
        each if each.isprintable() and _has(families, each) else f"<U+{ord(each):04X}>"
        for each in text
    )


def _has(families: Sequence[str], character: str) -> bool:
    fonts = (get_font(findfont(FontProperties(family=[family]))) for family in families)
    return any(font.get_char_index(ord(character)) for font in fonts)
