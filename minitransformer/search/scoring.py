"""Corpus BLEU and chrF, by sacreBLEU, with the signatures that make them comparable.

The paper's own BLEU is here too, apart, since it gives a higher number for the same translations.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from minitransformer.data.readers.segmented import warn_if_segmented
from minitransformer.messages import UserError
from minitransformer.search.bleu_tokenizers import bleu_tokenizer, plain_code


@dataclass(frozen=True)
class Scores:
    """BLEU and chrF on one test set, each with sacreBLEU's signature."""

    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    sentences: int
    test_set: str
    # Another view of the same translations, and not always taken, so equality leaves it out.
    paper_bleu: float | None = field(default=None, compare=False)
    paper_bleu_signature: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        lines = (
            f"{self.test_set}, {self.sentences:,} sentences\n"
            f"BLEU {self.bleu:.2f}  {self.bleu_signature}\n"
            f"chrF {self.chrf:.2f}  {self.chrf_signature}"
        )
        if self.paper_bleu is None:
            return lines
        return (
            f"{lines}\nPaper-style BLEU {self.paper_bleu:.2f}  {self.paper_bleu_signature}  "
            "(not comparable with sacreBLEU)"
        )


def check_counts(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    # sacreBLEU would silently score the shorter of the two.
    if len(hypotheses) != len(references):
        raise UserError(f"{len(hypotheses):,} translations, but {len(references):,} references.")
    if not any(reference.strip() for reference in references):
        raise UserError("There is nothing to score: the references are empty.")


def bleu(
    hypotheses: Sequence[str], references: Sequence[str], *, language: str | None = None
) -> float:
    """BLEU alone, and without warnings. `language` is that of the translations."""
    from sacrebleu import BLEU

    check_counts(hypotheses, references)
    metric = BLEU(tokenize=bleu_tokenizer(language), force=True)
    return min(metric.corpus_score(hypotheses, [references]).score, 100.0)


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """chrF alone. It counts characters, so it needs no tokenizer."""
    from sacrebleu import CHRF

    check_counts(hypotheses, references)
    return min(CHRF().corpus_score(hypotheses, [references]).score, 100.0)


def score(
    hypotheses: Sequence[str],
    references: Sequence[str],
    test_set: str = "test",
    *,
    language: str | None = None,
    tokenize: str | None = None,
    more_references: Sequence[Sequence[str]] = (),
) -> Scores:
    """Cased scores of plain text against raw references.

    BLEU's tokenizer is the one that `tokenize` names, or else that of the translations' `language`.
    Each of `more_references` is another whole set, with one reference for each sentence.
    """
    from sacrebleu import BLEU, CHRF

    sets = [references, *more_references]
    for each in sets:
        check_counts(hypotheses, each)
    warn_of_subwords(hypotheses, sets)
    [hypotheses], alike = with_like_accents([hypotheses], sets)
    metrics = BLEU(tokenize=bleu_tokenizer(language, tokenize, references)), CHRF()
    words, characters = (min(m.corpus_score(hypotheses, alike).score, 100.0) for m in metrics)
    signatures = [str(metric.get_signature()) for metric in metrics]
    return Scores(words, characters, signatures[0], signatures[1], len(references), test_set)


def with_like_accents(
    systems: Sequence[Sequence[str]], sets: Sequence[Sequence[str]]
) -> tuple[Sequence[Sequence[str]], Sequence[Sequence[str]]]:
    """All in Unicode NFC, if translations and references store accents in different ways.

    "é" can be one character or two, which sacreBLEU would count as a wrong word. Otherwise the
    text is left as it is, so that the score stays the one that sacreBLEU gives for it.
    """

    def composed(texts: Sequence[Sequence[str]]) -> list[list[str]]:
        return [[unicodedata.normalize("NFC", line) for line in lines] for lines in texts]

    every = [*systems, *sets]
    if len({all(unicodedata.is_normalized("NFC", x) for x in lines) for lines in every}) == 1:
        return systems, sets
    return composed(systems), composed(sets)


def warn_of_subwords(hypotheses: Sequence[str], sets: Sequence[Sequence[str]]) -> None:
    warn_if_segmented((line for each in sets for line in each), "the reference")
    warn_if_segmented(hypotheses, "the translation")


def paper_tokens(lines: Sequence[str], language: str) -> list[str]:
    """The authors' steps: plainer punctuation, Moses's tokens, and compounds cut at hyphens."""
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    plain, moses = MosesPunctNormalizer().replace_unicode_punct, MosesTokenizer(language)
    tokenized = (moses.tokenize(plain(line), return_str=True) for line in lines)
    return [re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", line) for line in tokenized]


def with_paper_bleu(
    scores: Scores,
    hypotheses: Sequence[str],
    references: Sequence[str],
    language: str,
    *,
    more_references: Sequence[Sequence[str]] = (),
) -> Scores:
    """Add the BLEU of the paper's Table 2. `language` is that of the translations."""
    from sacrebleu import BLEU

    check_counts(hypotheses, references)
    language = plain_code(language)
    systems, sets = with_like_accents([hypotheses], [references, *more_references])
    ours, *theirs = (paper_tokens(lines, language) for lines in (*systems, *sets))
    metric = BLEU(tokenize="none", smooth_method="none", force=True)
    return replace(
        scores,
        paper_bleu=min(metric.corpus_score(ours, theirs).score, 100.0),
        paper_bleu_signature=f"case:mixed|tok:moses-{language}|compounds:split|smooth:none",
    )
