import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result


def classifier_loss(logits: Tensor, labels: np.ndarray) -> Tensor:
    tokens, classes = logits.shape
    one_hot = labels[:, None] == np.arange(classes)
    # In one op, since a probability that has rounded to 0 has lost its logarithm for good.
    log_probabilities = ops.log_softmax(logits)
    return -(log_probabilities * one_hot).sum() / tokens


ours = classifier_loss
exercise = Exercise(
    supplies=[classifier_loss],
    forbids=[ops.cross_entropy],
    hints=[
        "NaN comes from an infinity. Find the first infinite value, and look at its input.",
        "In float32, exp(-110) is exactly 0. Adding a small number before the logarithm hides "
        "that, but then a confident mistake gets no gradient.",
        "Never form the probabilities. Chapter 3 has an op from logits straight to their logs.",
    ],
)


def compare(classifier_loss, logits, labels):
    arguments = Tensor(np.array(logits, np.float32)), np.array(labels)
    same_result(classifier_loss, ours, *arguments)
    same_gradients(classifier_loss, ours, *arguments)
    keeps_float32(classifier_loss, *arguments)


@exercise.check
def a_model_in_doubt(classifier_loss, rng):
    compare(classifier_loss, rng.normal(size=(2, 3)), [2, 0])
    compare(classifier_loss, [[0, 0]], [1])
    compare(classifier_loss, rng.normal(size=(5, 2)), [1, 0, 1, 1, 0])


@exercise.check
def a_model_that_is_sure_and_wrong(classifier_loss):
    compare(classifier_loss, [[900, 0, 5], [1, 2, 3]], [1, 0])


@exercise.check
def a_model_that_is_sure_and_right(classifier_loss):
    compare(classifier_loss, [[900, 0, 5], [-1000, -990, -999]], [0, 1])


STABLE = "ops.log_softmax(logits)"
exercise.mistake(
    "unstable-softmax",
    "The symptom is still there: a confident model has no finite loss.",
    {STABLE: "ops.log(ops.softmax(logits))"},
    {
        STABLE: "ops.log(ops.softmax(logits))",
        "log_probabilities * one_hot": "log_probabilities[one_hot]",
    },
)
exercise.mistake(
    "unstable-softmax",
    "A small number inside the logarithm hides the NaN. But the loss now has a ceiling, and the "
    "worst mistakes, which have most to teach, get no gradient.",
    *(
        {STABLE: f"ops.log(ops.softmax(logits) + 1e-{n})"}
        for n in (5, 6, 7, 8, 9, 10, 12, 15, 20, 30)
    ),
)
