import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def token_links(
    alignment: list[tuple[int, int]], source_words: np.ndarray, target_words: np.ndarray
) -> np.ndarray:
    wanted = np.zeros((len(target_words), len(source_words)), bool)
    for source, target in alignment:
        wanted |= (target_words == target)[:, None] & (source_words == source)
    return wanted


exercise = Exercise(
    supplies=[token_links],
    hints=[
        "Take one cell of the table, row t and column s. Which two words does it stand for, and "
        "when should it be True?",
        "It is True if the pair (source_words[s], target_words[t]) is in the alignment. Row t "
        "predicts target token t, so nothing is shifted.",
        "Start from np.zeros((len(target_words), len(source_words)), bool), loop over t and s, "
        "and set each cell to that test. No pair holds a -1, so end tokens need no special case.",
    ],
)
ours = token_links


def compare(yours, alignment, source_words, target_words):
    same_result(yours, ours, alignment, np.array(source_words), np.array(target_words))


@exercise.check
def words_of_one_piece_in_another_order(token_links):
    compare(token_links, [(0, 1), (1, 2), (2, 0)], [0, 1, 2, -1], [0, 1, 2, -1])


@exercise.check
def every_piece_of_a_word_has_its_links(token_links):
    compare(token_links, [(0, 1), (1, 0)], [0, 1, 1, -1], [0, 0, 0, 1, -1])


@exercise.check
def a_word_may_have_two_links_or_none(token_links):
    alignment = [(0, 0), (1, 1), (1, 4), (3, 3), (4, 3)]
    compare(token_links, alignment, [0, 1, 2, 3, 4, 4, -1], [0, 1, 2, 3, 3, 4, 4, -1])
    compare(token_links, [(0, 0), (1, 0)], [0, 1, 2, -1], [0, 1, -1])
    compare(token_links, [], [0, -1], [0, 0, -1])


@exercise.check
def a_random_alignment(token_links, rng):
    alignment = list(enumerate(rng.permutation(8).tolist()))
    source_words, target_words = (np.repeat(range(8), rng.integers(1, 3, 8)) for _ in "st")
    compare(token_links, alignment, [*source_words, -1], [*target_words, -1])


LINK = "wanted |= (target_words == target)[:, None] & (source_words == source)"
exercise.mistake(
    "target-shift",
    "The rows are one too low: they follow the token that the decoder is given. Row t is looking "
    "for the token that it must predict, which is target token t.",
    {"return wanted": "return np.roll(wanted, 1, axis=0)"},
)
exercise.mistake(
    "target-shift",
    "The rows are one too high. The decoder's inputs are already shifted, so row t predicts "
    "target token t, not t + 1.",
    {"return wanted": "return np.roll(wanted, -1, axis=0)"},
    {"return wanted": "return np.vstack([wanted[1:], wanted[-1:]])"},
)
exercise.mistake(
    "wrong-axis",
    "A link is (source word, target word), but the table has the target in its rows.",
    {"for source, target in": "for target, source in"},
)
exercise.mistake(
    "words-and-pieces",
    "The links number words, and the table numbers tokens. They differ once a word is several "
    "subwords.",
    {LINK: "wanted[target, source] = True"},
)
exercise.mistake(
    "words-and-pieces",
    "Only one subword of each word is linked. All of them should be, on both sides.",
    {LINK: "wanted[np.argmax(target_words == target), np.argmax(source_words == source)] = True"},
)
exercise.mistake(
    "words-and-pieces",
    "The end token has the last word's links. As an index, -1 means the last row or column.",
    {
        "target_words == target": "target_words % (target_words.max() + 1) == target",
        "source_words == source": "source_words % (source_words.max() + 1) == source",
    },
)
exercise.mistake(
    "links-lost",
    "A word with two links has kept only one, as happens in a dict.",
    {"in alignment:": "in dict(alignment).items():"},
    {"source, target in alignment:": "target, source in {t: s for s, t in alignment}.items():"},
)
