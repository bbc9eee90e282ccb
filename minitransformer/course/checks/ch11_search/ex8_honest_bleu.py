from functools import cache

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.data.tokenizer import Tokenizer, train_tokenizer
from minitransformer.search.scoring import bleu


def score_outputs(tokenizer: Tokenizer, outputs: list[list[int]], references: list[str]) -> float:
    return bleu(tokenizer.decode(outputs), references)


exercise = Exercise(
    supplies=[score_outputs],
    hints=[
        "Print what bleu is given. Would another team, with another vocabulary, give it the same?",
        "A long word is several subwords, so one right word can pass for a right 4-gram. BLEU "
        "must see what a reader would see.",
        "Turn the outputs into text with tokenizer.decode, and leave the references as they are.",
    ],
)
SAID = ["Die Krankenschwester wartet am Bahnhof auf uns.", "Der Lehrer kauft einen Regenschirm."]
WANTED = ["Die Krankenschwester wartet am Flughafen auf uns.", "Der Lehrer kauft einen Mantel."]


@cache
def vocabulary(size):
    return train_tokenizer(SAID + WANTED, size)


@exercise.check
def the_score_does_not_depend_on_the_vocabulary(score_outputs):
    for tokenizer in map(vocabulary, (300, 330)):
        got = score_outputs(tokenizer, tokenizer.encode(SAID), list(WANTED))
        same(got, bleu(SAID, WANTED), "The score", given={"outputs": SAID, "references": WANTED})


@exercise.check
def a_short_output_is_penalized(score_outputs):
    tokenizer, said = vocabulary(300), ["Die Krankenschwester wartet am Flughafen.", SAID[1]]
    got = score_outputs(tokenizer, tokenizer.encode(said), list(WANTED))
    same(got, bleu(said, WANTED), "The score", given={"outputs": said, "references": WANTED})


@exercise.check
def random_sentences(score_outputs, rng):
    tokenizer, words = vocabulary(300), WANTED[0].split()
    wanted = [" ".join(rng.choice(words, length)) for length in rng.integers(9, 30, 3)]
    said = [" ".join([*line.split()[: rng.integers(5, 30)], "Mantel"]) for line in wanted]
    got = score_outputs(tokenizer, tokenizer.encode(said), list(wanted))
    same(got, bleu(said, wanted), "The score", given={"outputs": said, "references": wanted})


TEXT = "tokenizer.decode(outputs), references"
PIECES = "[' '.join(tokenizer.pieces(ids)) for ids in {}]"
IDS = "[' '.join(map(str, ids)) for ids in {}]"

exercise.mistake(
    "bleu-on-subwords",
    "This is BLEU on subwords, which depends on the vocabulary. Score the text.",
    *(
        {TEXT: f"{form.format('outputs')}, {form.format('tokenizer.encode(references)')}"}
        for form in (PIECES, IDS, PIECES.replace("(ids))", "(ids)).replace('▁', '')"))
    ),
)
exercise.mistake(
    "bleu-by-sentence",
    "This is the mean of the sentences' scores. Call bleu once, on the whole corpus.",
    {f"bleu({TEXT})": f"sum(bleu([h], [r]) for h, r in zip({TEXT})) / len(outputs)"},
    {
        f"bleu({TEXT})": f"sum(bleu([h], [r]) for h, r in zip({PIECES.format('outputs')}, "
        f"{PIECES.format('tokenizer.encode(references)')})) / len(outputs)"
    },
)
