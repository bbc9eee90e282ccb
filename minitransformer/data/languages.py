"""Language codes: the two in `--langs`, and the other spellings that files use for them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from minitransformer.messages import UserError

# The standard has two codes for each of these. Corpora and py3langid use the second.
_USUAL = {"nb": "no", "fil": "tl"}

# A language, then perhaps a script (Hant) and a region (BR, 419), as in BCP 47.
_CODE = re.compile(r"(\w+)(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?", re.IGNORECASE)


@lru_cache(maxsize=256)
def split_languages(langs: str) -> tuple[str, str]:
    """The source's and the target's code: "en-pt-BR" gives ("en", "pt-BR").

    Joined with a hyphen, they split the same way again.
    """
    parts = langs.strip().split("-")
    cuts = [("-".join(parts[:i]), "-".join(parts[i:])) for i in range(1, len(parts))]
    cuts = [cut for cut in cuts if all(map(_CODE.fullmatch, cut))]
    # "en-pt-BR" could also be en-PT and Breton. Capitals decide, and then the number of speakers.
    cuts = [cut for cut in cuts if tuple(map(_standard_case, cut)) == cut] or cuts
    if len(cuts) > 1:
        cuts = [cut for cut in cuts if all(map(_is_widely_spoken, cut))]
    if len(cuts) == 1:
        source, target = map(_standard_case, cuts[0])
        if source != target:
            return source, target
    raise UserError(
        "--langs takes two different codes such as en-de, en-pt-BR (a region in capitals) or "
        f"eng_Latn-deu_Latn, not {langs!r}."
    )


def _standard_case(code: str) -> str:
    language, *subtags = code.split("-")
    subtags = [tag.title() if len(tag) == 4 else tag.upper() for tag in subtags]
    return "-".join([language.lower(), *subtags])


def _is_widely_spoken(code: str) -> bool:
    import langcodes

    if not langcodes.tag_is_valid(code):
        return False
    return langcodes.get(code_of(code)).speaking_population() > 1_000_000


@lru_cache(maxsize=4096)
def code_of(language: str) -> str:
    """A language's shortest code, without script or region: zho_Hans, cmn and Chinese give zh.

    A word that names no language, such as the "trees" of a toy task, stands for itself.
    """
    name = re.sub(r"^([a-z]{2,3})([-_]([a-z]{2}|[a-z]{4}|\d{3}))+$", r"\1", language.casefold())
    if len(name) > 2 or not name.isascii():
        import langcodes  # here, since en-de does not need it

        if re.fullmatch("[a-z]{3}", name):
            name = langcodes.standardize_tag(name, macro=True).partition("-")[0]
        elif name.isalpha():
            with suppress(LookupError):
                name = code_of(langcodes.find(name).language or "und")
    return _USUAL.get(name, name)


def name_of(language: str) -> str:
    """In English: de gives German."""
    import langcodes

    code = code_of(language)
    return langcodes.get(code).display_name() if langcodes.tag_is_valid(code) else language


def is_common_language(code: str) -> bool:
    """Whether ISO 639-1 has this code. Its 7,000 others are mostly ordinary words too."""
    import langcodes

    return len(code) == 2 and langcodes.tag_is_valid(code)


def same_code(first: str, second: str) -> bool:
    return first.casefold().replace("_", "-") == second.casefold().replace("_", "-")


def codes_for(language: str, codes: Iterable[str]) -> list[str]:
    """Those of a file's codes that mean `language`: itself, or else any variety of it."""
    codes = list(codes)
    exact = [code for code in codes if same_code(code, language)]
    return exact or [code for code in codes if code_of(code) == code_of(language)]
