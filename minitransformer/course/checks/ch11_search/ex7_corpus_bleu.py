import math
from collections import Counter

from sacrebleu import BLEU
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.search.scoring import bleu


def words(line: str) -> list[str]:
    return Tokenizer13a()(line).split()


def corpus_bleu(hypotheses: list[str], references: list[str]) -> float:
    def grams(line: str, n: int) -> Counter[tuple[str, ...]]:
        found = words(line)
        return Counter(tuple(found[at : at + n]) for at in range(len(found) - n + 1))

    logarithms, empty = [], 0
    for n in (1, 2, 3, 4):
        pairs = [(grams(h, n), grams(r, n)) for h, r in zip(hypotheses, references, strict=True)]
        matched = sum((said & wanted).total() for said, wanted in pairs)
        total = sum(said.total() for said, _ in pairs)
        if total == 0 or (n == 1 and matched == 0):
            return 0.0
        empty += matched == 0
        logarithms.append(math.log((matched or 0.5**empty) / total))
    c, r = (sum(len(words(line)) for line in lines) for lines in (hypotheses, references))
    return 100 * min(1, math.exp(1 - r / c)) * math.exp(sum(logarithms) / 4)


exercise = Exercise(
    supplies=[corpus_bleu],
    forbids=[BLEU.corpus_score, BLEU.sentence_score, BLEU.compute_bleu],
    hints=[
        "Ten numbers describe the whole corpus: four counts of matches, four of n-grams, and two "
        "lengths. Add them up over the sentences, and only then divide.",
        "Count each line's n-grams, as tuples, in a Counter. For two Counters, a & b keeps the "
        "smaller count of each, which is the clipping.",
        "matched[n] += sum((said & wanted).values()) and total[n] += sum(said.values()). The score "
        "is 100 * min(1, exp(1 - r / c)) * exp(the mean of the four log(matched / total)).",
    ],
)
WANTED = ["the dog runs along the beach at night", "two men sit on a wall"]


def compare(corpus_bleu, hypotheses, references):
    given = {"hypotheses": hypotheses, "references": references}
    got = corpus_bleu(list(hypotheses), list(references))
    same(got, bleu(hypotheses, references), "Against sacreBLEU, the score", given=given)


@exercise.check
def one_sentence(corpus_bleu):
    compare(corpus_bleu, ["the dog runs along a beach at night"], WANTED[:1])


@exercise.check
def repeated_words_are_clipped(corpus_bleu):
    compare(corpus_bleu, ["the the the dog runs along the road"], WANTED[:1])


@exercise.check
def only_short_outputs_are_penalized(corpus_bleu):
    compare(corpus_bleu, ["the dog runs along the"], WANTED[:1])
    compare(corpus_bleu, ["two men sit on a wall in sunshine"], WANTED[1:])


@exercise.check
def counts_are_pooled_over_the_corpus(corpus_bleu):
    compare(corpus_bleu, ["the dog runs along a beach at night now", "two men sit on it"], WANTED)
    compare(corpus_bleu, ["the dog runs along two men", "at night"], WANTED)


@exercise.check
def case_and_punctuation_count(corpus_bleu):
    compare(corpus_bleu, ["a man, in a red hat, waves."], ["A man in a red hat waves."])


@exercise.check
def counts_of_zero(corpus_bleu):
    compare(corpus_bleu, ["the dog walks along a beach"], WANTED[:1])
    compare(corpus_bleu, ["", "two men sit on a bench"], WANTED)
    for hypothesis in ["no word here is right", "the dog runs", ""]:
        compare(corpus_bleu, [hypothesis], WANTED[:1])
    compare(corpus_bleu, ["beach the night a"], WANTED[:1])
    compare(corpus_bleu, WANTED, WANTED)


@exercise.check
def random_sentences(corpus_bleu, rng):
    references = [rng.choice(WANTED[0].split(), length) for length in rng.integers(9, 30, 3)]
    hypotheses = [
        [*line[: rng.integers(5, 9)], "not", *line[rng.integers(3, 9) :]] for line in references
    ]
    compare(corpus_bleu, [*map(" ".join, hypotheses)], [*map(" ".join, references)])


BREVITY = "min(1, math.exp(1 - r / c))"

exercise.mistake(
    "bleu-by-sentence",
    "This is the mean of the sentences' scores. BLEU adds up the counts of the whole corpus first.",
    """
    pooled = corpus_bleu
    def corpus_bleu(hypotheses, references):
        return sum(pooled([h], [r]) for h, r in zip(hypotheses, references)) / len(references)
    """,
)
exercise.mistake(
    "bleu-by-sentence",
    "The precisions are averaged over the sentences. Add up matches and totals, then divide.",
    {
        "(matched or 0.5**empty) / total": "sum((a & b).total() / max(a.total(), 1) for a, b in "
        "pairs) / len(pairs) or 0.5**empty / total"
    },
)
exercise.mistake(
    "bleu-formula",
    "Matches are not clipped by count. An n-gram matches as often as it is in both lines.",
    {"(said & wanted).total()": "sum(said[gram] for gram in wanted)"},
    {"(said & wanted).total()": "len(said & wanted)"},
)
exercise.mistake(
    "bleu-formula",
    "The brevity penalty is wrong. It is exp(1 - r / c) when the output is shorter, and else 1.",
    {BREVITY: "1"},
    {BREVITY: "math.exp(1 - r / c)"},
    {"r / c": "c / r"},
)
exercise.mistake(
    "bleu-formula",
    "That is the arithmetic mean of the four precisions. BLEU takes the geometric mean.",
    {"math.exp(sum(logarithms) / 4)": "sum(map(math.exp, logarithms)) / 4"},
)
exercise.mistake("bleu-formula", "The score runs from 0 to 100, not to 1.", {"100 * ": ""})
exercise.mistake(
    "bleu-formula",
    "The words are not sacreBLEU's. Use words(line), which splits off punctuation and keeps case.",
    {"Tokenizer13a()(line)": "line"},
    {"Tokenizer13a()(line)": "Tokenizer13a()(line.lower())"},
)
exercise.mistake(
    "bleu-formula",
    "An order with no match counts as 1/2 a match, the next such as 1/4, and the next as 1/8.",
    {"(n == 1 and matched == 0)": "matched == 0"},
    {"0.5**empty": "0.5"},
)
exercise.mistake(
    "bleu-formula",
    "A line of fewer than n words has no n-grams. For it, length - n + 1 can be negative.",
    {"said.total() for said, _ in pairs": "len(words(h)) - n + 1 for h in hypotheses"},
)
