"""Which language some lines are in, by py3langid's naive Bayes model of byte n-grams."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from minitransformer.data.languages import code_of

# Probabilities are averaged over passages, so that no single odd line decides.
PASSAGE_CHARACTERS = 300
MAX_PASSAGES = 10
# A language shares its probability with its closest relatives: Croatian with Bosnian and Serbian.
RELATIVES = 3
NOISE, LIKELY, SURE = 0.001, 0.4, 0.95
CLEAR_ODDS = 50
# A toy task's ten words can resemble any language, but they have few different trigrams.
MIN_TRIGRAMS = 50
NOT_A_LANGUAGE = "zxx"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # here, since it is slow to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def can_identify(language: str) -> bool:
    return code_of(language) in _identifier().labels


class Guess:
    """The probability of each language for a sample of lines."""

    def __init__(self, lines: Iterable[str]) -> None:
        text = " ".join(dict.fromkeys(line[:PASSAGE_CHARACTERS] for line in lines))
        step = max(PASSAGE_CHARACTERS, len(text) // MAX_PASSAGES)
        starts = range(0, max(1, len(text) - PASSAGE_CHARACTERS // 2), step)
        self.probability: Counter[str] = Counter()
        for start in starts:
            ranking = _identifier().rank(text[start : start + PASSAGE_CHARACTERS])
            self.probability.update({code: share / len(starts) for code, share in ranking})
        self.likeliest = [code for code, _ in self.probability.most_common(RELATIVES)]
        self.trigrams = len(set(re.findall(r"(?=([^\s\d]{3}))", text.casefold())))

    @property
    def language(self) -> str | None:
        """The text's language, if it is surely that one or a close relative."""
        is_sure = sum(self.probability[code] for code in self.likeliest) >= SURE
        is_language = self.likeliest[0] != NOT_A_LANGUAGE and self.trigrams >= MIN_TRIGRAMS
        return self.likeliest[0] if is_sure and is_language else None

    def could_be(self, language: str) -> bool:
        """Where the first choice is certain, the next ones are noise, and they do not count."""
        return code_of(language) in self.likeliest and self.probability[code_of(language)] > NOISE

    def resembles(self, other: "Guess") -> bool:
        """Whether two texts may be in one language, or in close relatives."""
        return any(
            a.probability[b.likeliest[0]] * CLEAR_ODDS >= a.probability[a.likeliest[0]]
            for a, b in ((self, other), (other, self))
        )

    def leans_to(self, language: str, rather_than: str) -> bool:
        ours, theirs = (self.probability[code_of(code)] for code in (language, rather_than))
        return self.could_be(language) and ours > 2 * theirs

    def is_in(self, language: str, rather_than: str) -> bool:
        """Whether the text fits one language, and clearly better than the other."""
        ours, theirs = (self.probability[code_of(code)] for code in (language, rather_than))
        best = self.likeliest[0]
        is_likely = best != NOT_A_LANGUAGE and self.probability[best] >= LIKELY
        # The second choice counts only where it is a real rival, as Bosnian is to Croatian.
        is_rival = ours * CLEAR_ODDS >= self.probability[best]
        return is_likely and is_rival and ours >= CLEAR_ODDS * theirs
