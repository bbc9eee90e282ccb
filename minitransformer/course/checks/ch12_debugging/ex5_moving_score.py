from functools import cache

from minitransformer.autograd import no_grad
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.nn import Batch, ModelConfig, Transformer


def held_out_loss(
    model: Transformer, sources: list[list[int]], targets: list[list[int]], batch_size: int
) -> float:
    total, tokens = 0.0, 0
    with no_grad():
        for start in range(0, len(sources), batch_size):
            rows = slice(start, start + batch_size)
            batch = Batch.of(sources[rows], targets[rows])
            total += float(model.loss(batch).data)
            tokens += len(batch.labels)
    return total / tokens  # once, at the end, so that every token counts the same


exercise = Exercise(
    supplies=[held_out_loss],
    hints=[
        "With one batch for everything, the answer is right. What is different with two?",
        "Take two batches: one token with loss 9, and nine tokens with loss 1 each. What is the "
        "mean per token, and what does the code return?",
        "A mean of means counts every batch the same, whatever its size. Add up the losses, add "
        "up the target tokens, and divide once.",
    ],
)

SOURCES = [[2, 1], [3, 4, 5, 1], [6, 2, 1], [5, 1], [4, 4, 3, 2, 6, 1]]
TARGETS = [[1], [6, 1], [2, 3, 4, 5, 6, 2, 1], [3, 3, 1], [5, 2, 4, 6, 1]]


@cache
def small_model():
    return Transformer(ModelConfig(vocab_size=7, layers=1, d_model=4, d_ff=4, heads=2))


def compare(held_out_loss, batch_size, sources=SOURCES, targets=TARGETS):
    whole = Batch.of(sources, targets)
    want = float(small_model().loss(whole).data) / len(whole.labels)
    got = held_out_loss(small_model(), sources, targets, batch_size)
    given = {"target lengths": list(map(len, targets)), "batch_size": batch_size}
    same(got, want, "The loss per token", given=given, tolerance=1e-4)


@exercise.check
def one_batch(held_out_loss):
    compare(held_out_loss, 5)


@exercise.check
def the_batch_size_changes_nothing(held_out_loss):
    for batch_size in (2, 1, 3, 8):
        compare(held_out_loss, batch_size)


@exercise.check
def random_sentences(held_out_loss, rng):
    sources, targets = ([[*rng.integers(2, 7, n).tolist(), 1] for n in (1, 6, 3)] for _ in "st")
    compare(held_out_loss, 2, sources, targets)


TOTAL, COUNT = "float(model.loss(batch).data)", "tokens += len(batch.labels)"
exercise.mistake(
    "loss-accounting",
    "The symptom is still there: some tokens count for more than others.",
    {TOTAL: f"{TOTAL} / len(batch.labels)", COUNT: "tokens += 1"},
)
exercise.mistake(
    "loss-accounting",
    "Each batch now counts by its sentences. But the mean is over tokens, and lengths differ.",
    {
        TOTAL: f"{TOTAL} / len(batch.labels) * len(targets[rows])",
        COUNT: "tokens += len(targets[rows])",
    },
)
exercise.mistake(
    "loss-accounting",
    "The divisor is wrong. It is the number of target tokens, with no padding.",
    {COUNT: "tokens += 1"},
    {COUNT: "tokens += len(targets[rows])"},
    {COUNT: "tokens += len(batch.source.ids)"},
    {COUNT: "tokens += batch.prefix.layout.real.size"},
)
