import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, keeps_float32, run_rule, same, same_backward

exercise = Exercise(
    supplies=[ops.mask_scores],
    hints=[
        "The softmax exponentiates. Which scores does exp turn into 0?",
        "Minus infinity nearly works, but softmax subtracts the row's maximum, and inf - inf is "
        "NaN. Take a huge finite number. A score that was replaced has no effect on the loss.",
        "The output is xp.where(allowed, scores, -1e30). The backward passes dy where allowed is "
        "True, and 0 elsewhere.",
    ],
)
SOME = np.array([[True, False, True], [False, True, True]])


def weights(mask_scores, scores, allowed):
    """Any number low enough will do, so the checks look at what the softmax makes of it."""
    masked, _ = run_rule(mask_scores, scores, allowed=allowed)
    shape = np.shape(masked)
    expect(shape == scores.shape, f"The output has shape {shape}, but should have {scores.shape}.")
    return ops.softmax(Tensor(masked)).data


@exercise.check
def forbidden_scores_get_no_weight(mask_scores, rng):
    for scores, allowed in [
        (rng.normal(size=(2, 3)), SOME),
        (rng.normal(size=(4, 5, 2, 3)), SOME[:1]),
        (rng.normal(size=(2, 3)) - 2000 * SOME, SOME),  # the allowed ones are themselves very low
    ]:
        want = ops.softmax(ops.mask_scores(Tensor(scores), allowed=allowed))
        given = {"scores": scores, "allowed": allowed}
        same(weights(mask_scores, scores, allowed), want, "The softmax of the output", given=given)


@exercise.check
def allowed_scores_pass_unchanged(mask_scores, rng):
    scores = rng.normal(size=(2, 3))
    same(run_rule(mask_scores, scores, allowed=SOME)[0][SOME], scores[SOME], "The allowed part")
    keeps_float32(mask_scores, scores, allowed=SOME)


@exercise.check
def a_row_with_nothing_allowed_stays_finite(mask_scores, rng):
    found = weights(mask_scores, rng.normal(size=(1, 3)), np.zeros((1, 3), bool))
    claim = "With nothing allowed, the softmax gives NaN. What is -inf minus the row's maximum?"
    expect(np.isfinite(found).all(), claim, mistake="mask-application")


@exercise.check
def the_gradient_stops_at_the_mask(mask_scores, rng):
    for shape in [(2, 3), (4, 2, 3)]:
        same_backward(mask_scores, ops.mask_scores, rng.normal(size=shape), allowed=SOME)


@exercise.check
def scores_of_zero_and_huge_scores(mask_scores):
    for scores in (np.zeros((2, 3)), np.where(SOME, -1e6, 1e6)):
        given = {"scores": scores, "allowed": SOME}
        same(weights(mask_scores, scores, SOME), SOME / 2, "The softmax of the output", given=given)
        same_backward(mask_scores, ops.mask_scores, scores, allowed=SOME)


exercise.mistake(
    "mask-application",
    "The mask is inverted. True means allowed.",
    {"where(allowed": "where(~allowed"},
)
exercise.mistake(
    "mask-application",
    "The forbidden scores are set to 0, which does not forbid a key: exp(0) is 1.",
    {"scores, FORBIDDEN)": "scores, 0)"},
)
exercise.mistake(
    "mask-application",
    "The forbidden scores are not low enough: allowed ones can be very low too. Go far lower.",
    {"scores, FORBIDDEN)": "scores, -1000)"},
    {"scores, FORBIDDEN)": "scores, scores - 1000)"},
)
exercise.mistake(
    "mask-application",
    "The gradient ignores the mask. A score that was replaced cannot affect the loss.",
    {"dy * allowed": "dy"},
)
exercise.mistake(
    "upstream-ignored",
    "That is the local derivative alone. The chain rule multiplies it by dy.",
    {"dy * allowed": "(0 * dy + 1) * allowed"},
    {"dy * allowed": "allowed"},
)
