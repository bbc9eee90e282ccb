import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise, bare_piece
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn import embedding
from minitransformer.nn.embedding import output_logits


@bare_piece
def output_loss(x: Tensor, table: Tensor, *, labels: Array, smoothing: float) -> Tensor:
    """The loss of predicting labels (N,) from x (N, D), summed over the tokens."""
    return ops.cross_entropy(output_logits(x, table), labels=labels, smoothing=smoothing)


ours = output_loss
exercise = Exercise(
    supplies=[embedding.output_logits, ours],
    forbids=[embedding.Embedding.loss],
    hints=[
        "Which product of (N, D) and (V, D) is (N, V)?",
        "A logit is the dot product of a row of x with a row of the embedding matrix: no bias, no "
        "scale and no softmax, since cross_entropy has its own.",
        "The logits are x @ table.T. Hand them to ops.cross_entropy with labels and smoothing.",
    ],
)
LABELS = np.array([4, 0, 4])


def inputs(rng):
    return Tensor(rng.normal(size=(3, 2))), Tensor(rng.normal(size=(5, 2)))


@exercise.check
def a_logit_for_each_row_of_the_table(output_logits, rng):
    same_result(output_logits, embedding.output_logits, *inputs(rng))
    keeps_float32(output_logits, *inputs(rng))


@exercise.check
def the_summed_loss(output_loss, rng):
    for smoothing in (0.0, 0.2):
        options = {"labels": LABELS, "smoothing": smoothing}
        same_result(output_loss, ours, *inputs(rng), **options)
    keeps_float32(output_loss, *inputs(rng), **options)


@exercise.check
def the_table_learns_from_the_output(output_logits, output_loss, rng):
    same_gradients(output_logits, embedding.output_logits, *inputs(rng))
    same_gradients(output_loss, ours, *inputs(rng), labels=LABELS, smoothing=0.1)


exercise.mistake(
    "position-encoding",
    "The logits are multiplied or divided by sqrt(D). That factor belongs to the input embedding "
    "only.",
    {"x @ table.T": "x @ table.T * x.shape[-1] ** 0.5"},
    {"x @ table.T": "x @ table.T / x.shape[-1] ** 0.5"},
)
exercise.mistake(
    "block-wiring",
    "These are probabilities, and cross_entropy would take their softmax again. Keep to logits.",
    {"x @ table.T": "ops.softmax(x @ table.T)"},
    {"(output_logits(x, table),": "(ops.softmax(output_logits(x, table)),"},
)
exercise.mistake(
    "loss-accounting",
    "That is the mean. Return the sum: the training step divides, by all the tokens of its batch.",
    {"smoothing=smoothing)": "smoothing=smoothing) / len(labels)"},
)
exercise.mistake(
    "loss-accounting",
    "The smoothing is not passed on.",
    {", smoothing=smoothing)": ")"},
)
