"""Language codes: the two in `--langs`, and the other spellings that files use for them."""

import re
from collections.abc import Iterable

from minitransformer.messages import UserError

# The two-letter code comes first. Any other language is recognised by its code in --langs.
_NAMES = """
    ar ara arb arabic arabisch arabe
    cs ces czech tschechisch tchèque čeština
    da dan danish dänisch danois dansk
    de deu ger german deutsch allemand alemán tedesco
    el ell greek griechisch grec ελληνικά
    en eng english englisch anglais inglés inglese
    eo epo esperanto
    es spa spanish spanisch espagnol español
    fa fas pes persian farsi persisch persan فارسی
    fi fin finnish finnisch finnois suomi
    fr fra fre french französisch français francais francés francese
    he heb hebrew hebräisch hébreu
    hi hin hindi
    hu hun hungarian ungarisch hongrois magyar
    it ita italian italienisch italien italiano
    ja jpn japanese japanisch japonais 日本語
    ko kor korean koreanisch coréen 한국어
    la lat latin latein
    nl nld dutch niederländisch néerlandais nederlands
    no nor nob norwegian norwegisch norvégien norsk
    pl pol polish polnisch polonais polski
    pt por portuguese portugiesisch portugais português
    ro ron romanian rumänisch roumain română
    ru rus russian russisch russe русский
    sv swe swedish schwedisch suédois svenska
    th tha thai ไทย
    tr tur turkish türkisch turc türkçe
    uk ukr ukrainian ukrainisch ukrainien українська
    vi vie vietnamese vietnamesisch vietnamien
    zh zho cmn chinese chinesisch chinois 中文
"""
CODE_OF = {
    name.casefold(): row.split()[0] for row in _NAMES.strip().split("\n") for name in row.split()
}

# A language, then perhaps a script (Hant) and a region (BR, 419), as in BCP 47.
_CODE = re.compile(r"(\w+)(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?", re.IGNORECASE)


def split_languages(langs: str) -> tuple[str, str]:
    """The source's and the target's code: "en-pt-BR" gives ("en", "pt-BR").

    Joined with a hyphen, they split the same way again.
    """
    parts = langs.strip().split("-")
    cuts = [("-".join(parts[:i]), "-".join(parts[i:])) for i in range(1, len(parts))]
    cuts = [cut for cut in cuts if all(map(_CODE.fullmatch, cut))]
    # "en-pt-BR" could also be en-PT and Breton. Capitals decide, and then the known languages.
    as_typed = [cut for cut in cuts if tuple(map(_standard_case, cut)) == cut]
    known = [cut for cut in cuts if all(code_of(code) in CODE_OF for code in cut)]
    for found in (cuts, as_typed, known):
        if len(found) == 1:
            source, target = map(_standard_case, found[0])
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


def code_of(language: str) -> str:
    """The language without script or region, in two letters if it is known: zho_Hans gives zh."""
    name = re.sub(r"^([a-z]{2,3})([-_]([a-z]{2}|[a-z]{4}|\d{3}))+$", r"\1", language.casefold())
    return CODE_OF.get(name, name)


def same_code(first: str, second: str) -> bool:
    return first.casefold().replace("_", "-") == second.casefold().replace("_", "-")


def codes_for(language: str, codes: Iterable[str]) -> list[str]:
    """Those of a file's codes that mean `language`: itself, or else any variety of it."""
    codes = list(codes)
    exact = [code for code in codes if same_code(code, language)]
    return exact or [code for code in codes if code_of(code) == code_of(language)]
