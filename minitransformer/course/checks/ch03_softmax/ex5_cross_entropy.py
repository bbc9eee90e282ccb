import numpy as np

from minitransformer import ops
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch03_softmax import EXTREMES, stays_finite
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, run_rule

exercise = Exercise(
    supplies=[ops.cross_entropy],
    hints=[
        "Make two (N, V) tables first: the log-probabilities and the targets. The loss and its "
        "gradient need nothing else.",
        "The loss is minus the sum of targets times log-probabilities. Its gradient by the "
        "logits is probabilities minus targets, and the chain rule still applies.",
        "Return -(targets * log_p).sum(), and a backward that gives (dy * (xp.exp(log_p) - "
        "targets),).",
    ],
)
ours = ops.cross_entropy
LABELS = np.array([2, 0, 2], np.int32)


@exercise.check
def the_loss_is_summed_over_the_rows(cross_entropy, rng):
    same_rule(cross_entropy, ours, rng.normal(size=(3, 4)), labels=LABELS)
    same_rule(cross_entropy, ours, rng.normal(size=(1, 3)), labels=LABELS[:1])


@exercise.check
def a_confident_wrong_answer(cross_entropy):
    labels = np.array([0, 2, 1])
    loss, _ = run_rule(cross_entropy, EXTREMES, labels=labels)
    stays_finite(loss, "Use log_softmax, not the log of a softmax.")
    claim = (
        "A right answer scored 2000 below the rest should cost about 2000. Use log_softmax, with "
        "no small number added to a probability."
    )
    expect(not 0 < loss < 1000 / len(labels), claim, mistake="unstable-softmax")
    same_rule(cross_entropy, ours, EXTREMES, labels=labels)


@exercise.check
def smoothed_targets_as_in_training(cross_entropy, rng):
    same_rule(cross_entropy, ours, rng.normal(size=(3, 4)), labels=LABELS, smoothing=0.25)
    same_in_float32(cross_entropy, ours, rng.normal(size=(3, 5)), labels=LABELS, smoothing=0.1)
    same_rule(cross_entropy, ours, EXTREMES, labels=LABELS, smoothing=0.1)


exercise.mistake(
    "loss-accounting",
    "This is an average. Return the sum, and its gradient: the trainer divides once, by the "
    "tokens of the whole batch.",
    {".sum(), backward": ".sum() / len(labels), backward"},
    {".sum(), backward": ".mean(), backward"},
    {"- targets),": "- targets) / len(labels),"},
)
exercise.mistake(
    "loss-accounting",
    "The smoothing is ignored. Take the targets from smoothed_targets, for both the loss and its "
    "gradient.",
    {"labels, smoothing)": "labels, 0.0)"},
    {"- targets),": "- smoothed_targets(logits, labels, 0.0)),"},
)
exercise.mistake(
    "local-derivative",
    "The sign is wrong. The loss is minus a log-probability, and it falls as the right logit "
    "rises.",
    {"return -(targets": "return (targets"},
    {"(dy * (": "(-dy * ("},
)
exercise.mistake(
    "local-derivative",
    "The gradient needs the probabilities, and these are their logarithms. Take xp.exp of them.",
    {"array_module(logits).exp(log_probabilities)": "log_probabilities"},
)
