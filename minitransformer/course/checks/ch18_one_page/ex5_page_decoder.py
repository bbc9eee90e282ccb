import numpy as np

from minitransformer.course.checks.ch18_one_page import (
    VOCAB,
    finite_array,
    library_model,
    milestone,
    padded,
    run,
    sentences,
)
from minitransformer.course.checks.ch18_one_page.transformer import Transformer
from minitransformer.course.expect import expect, same
from minitransformer.nn import Batch


def logits_of(weights, heads, source, prefix):
    model = Transformer(weights, heads)
    return model.decode(prefix, model.encode(source), source).data


exercise = milestone(
    logits_of,
    Transformer,
    hints=[
        "The decoder needs no new operation. It has one more sub-layer, and two different masks.",
        "Self-attention needs only the causal mask, since padding comes last. Cross-attention "
        "needs only the source's padding mask.",
        "In each layer: attention from x to x, attention from x to the memory, then the "
        "feed-forward network, each with its add and norm. The logits are x times the table, "
        "transposed. The id -1 must give a zero embedding, and table[-1] does not.",
    ],
)


def logits(yours, weights, sources, targets):
    prefix = padded([[-1, *target[:-1]] for target in targets])
    got = run(yours, weights, 3, padded(sources), prefix)
    return finite_array(got, (*prefix.shape, VOCAB), "The logits")


def agrees(yours, model, weights, sources, targets, what):
    got = logits(yours, weights, sources, targets)[padded(targets) >= 0]
    same(got, model.logits(Batch.of(sources, targets)).data, what, tolerance=1e-5)


@exercise.check
def no_position_sees_a_later_one(logits_of, rng):
    weights, sources = library_model(rng, 1)[1], sentences(rng, 6)
    target = [2, 3, 4, 5, 6, 1]
    before = logits(logits_of, weights, sources, [target])[0]
    for at in range(1, 6):
        after = logits(logits_of, weights, sources, [[*target[: at - 1], 9, *target[at:]]])[0]
        expect(
            np.allclose(before[:at], after[:at], atol=1e-5),
            f"Changing position {at} of the prefix changes the logits of an earlier position, "
            "which could then read the token that it should predict. Look at the causal mask.",
            mistake="mask-wiring",
        )


@exercise.check
def it_reads_the_source_but_not_its_padding(logits_of, rng):
    weights, [short, long] = library_model(rng, 1)[1], sentences(rng, 3, 6)
    targets = sentences(rng, 6)
    alone = logits(logits_of, weights, [short], targets)[0]
    beside, other = logits(logits_of, weights, [short, long], targets * 2)
    expect(
        not np.allclose(beside, other),
        "The source changes nothing. Cross-attention takes its keys and values from the memory.",
        mistake="block-wiring",
    )
    expect(
        np.allclose(alone, beside, atol=1e-5),
        "Padding the source changes the logits. Cross-attention needs the source's padding mask.",
        mistake="mask-wiring",
    )


@exercise.check
def it_matches_the_library(logits_of, rng):
    for layers, lengths in [(1, ([4], [1])), (1, ([4], [5])), (2, ([5, 1, 7, 2], [2, 6, 1, 4]))]:
        model, weights = library_model(rng, layers)
        sources, targets = (sentences(rng, *side) for side in lengths)
        what = f"With layers={layers} and prefixes of lengths {lengths[1]}, the array of logits"
        agrees(logits_of, model, weights, sources, targets, what)


@exercise.check
def the_id_0_is_a_token(logits_of, rng):
    (model, weights), rows = library_model(rng, 1), [[5, 0, 3, 1]]
    agrees(logits_of, model, weights, rows, rows, "The array of logits")


exercise.mistake(
    "start-embedding",
    "The id -1 takes the table's last row, as an index does. Its embedding should be zero.",
    {"self.one_hot(ids)) @": "self.one_hot(ids % self.table.shape[0])) @"},
)
