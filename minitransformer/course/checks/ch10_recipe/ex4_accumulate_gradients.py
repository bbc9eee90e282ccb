import numpy as np

from minitransformer.course.checks.ch09_decoder import tiny_model
from minitransformer.course.checks.ch10_recipe import PARTS, TOKENS, micro_batches
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, reference, same
from minitransformer.nn import Batch, Noise
from minitransformer.training.step import accumulate_gradients as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "backward() adds to the gradients. What must each part add, for the sum to be the "
        "gradient of the mean over all the tokens?",
        "model.loss is a sum. Divide it by the tokens of the whole batch before backward(), and "
        "go backward inside the loop, so that only one graph is in memory at a time.",
        "For each (batch, noise): loss = model.loss(batch, noise, smoothing) / tokens, then "
        "loss.backward(), and add loss.data to a total.",
    ],
)


def outcome(accumulate, parts, tokens, smoothing=0.0, before=0.0):
    model = tiny_model(layers=1)
    _, gradients = model.flatten(dtype=np.float64)
    gradients += before
    loss = accumulate(model, parts, tokens, smoothing)
    claim = "Return the sum of the losses' .data. The trainer needs an array, which can stay on a "
    claim += f"GPU, and this is a {type(loss).__name__}."
    expect(isinstance(loss, np.ndarray | np.generic), claim)
    return gradients, loss


def compare(got, want):
    same(got[0], want[0], "The model's gradient")
    same(got[1], want[1], "The loss")


@exercise.check
def uneven_parts_add_up_to_one_large_batch(accumulate_gradients):
    model = tiny_model(layers=1)
    _, gradients = model.flatten(dtype=np.float64)
    loss = model.loss(Batch.of(*(a + b for a, b in zip(*PARTS, strict=True)))) / TOKENS
    loss.backward()
    compare(outcome(accumulate_gradients, micro_batches(), TOKENS), (gradients, loss))


@exercise.check
def with_smoothing_and_dropout(accumulate_gradients):
    both = accumulate_gradients, reference(ours)
    compare(*(outcome(each, micro_batches(0.25), TOKENS, 0.2) for each in both))


@exercise.check
def as_one_share_of_a_larger_batch(accumulate_gradients):
    both = accumulate_gradients, reference(ours)
    compare(*(outcome(each, iter(micro_batches()), 40, before=0.5) for each in both))


@exercise.check
def one_graph_at_a_time(accumulate_gradients):
    model = tiny_model(layers=1)
    _, gradients = model.flatten(dtype=np.float64)
    loss, gone_backward = model.loss, []

    def watched(*args, **kwargs):
        gone_backward.append(gradients.any())
        return loss(*args, **kwargs)

    model.loss = watched
    accumulate_gradients(model, micro_batches(), TOKENS, 0.0)
    claim = "All the graphs are in memory at once. Go backward before the next micro-batch."
    expect(all(gone_backward[1:]), claim)


@exercise.check
def random_sentences(accumulate_gradients, rng):
    parts = [(Batch.of(*rng.integers(2, 11, (2, 1, n)).tolist()), Noise()) for n in (3, 5)]
    both = accumulate_gradients, reference(ours)
    compare(*(outcome(each, parts, 8) for each in both))


LOOP = "    for batch, noise in micro_batches:\n"
CLEAR = "[weight.grad.fill(0) for weight in model.parameters().values()]\n"

exercise.mistake(
    "loss-accounting",
    "Each part is divided by its own tokens, so a token in a small part counts for more. Divide "
    "every part by the tokens of the whole batch.",
    {"/ tokens": "/ len(batch.labels)"},
    {"/ tokens": "/ len(batch.labels) / 2"},
)
exercise.mistake(
    "loss-accounting",
    "The gradient is not that of the mean per token. Divide by tokens once, before backward().",
    {" / tokens": ""},
    {"/ tokens": "/ 2"},
    {"/ tokens": "/ tokens / 2"},
)
exercise.mistake(
    "loss-accounting",
    "The gradient is right, but the loss returned is not the sum of the parts' shares.",
    {"total + loss.data": "loss.data"},
    {"return total": "return total / 2"},
    {"return total": "return total * tokens"},
    {"return total": "return total / tokens"},
)
exercise.mistake(
    "loss-accounting",
    "The smoothing is not passed on.",
    {"noise, smoothing)": "noise)"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Nothing is dropped. Give model.loss each micro-batch's noise.",
    {"(batch, noise, smoothing)": "(batch, None, smoothing)"},
)
exercise.mistake(
    "loss-accounting",
    "Only the last part's gradient arrives. Every micro-batch needs a backward() of its own.",
    {"        loss.backward()\n": "", "    return total": "    loss.backward()\n    return total"},
)
exercise.mistake(
    "grad-overwritten",
    "Earlier gradients are lost. Only add here: clearing them is the optimizer's job.",
    {LOOP: f"{LOOP}        {CLEAR}"},
    {LOOP: f"    {CLEAR}{LOOP}"},
)
