from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, reference, same
from minitransformer.optim import learning_rate as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "There are two curves, a rising line and a falling root. Which one holds at each step?",
        "Always the lower. They cross at step == warmup. A warm-up of 0 cannot be raised to a "
        "negative power, but a warm-up of 1 has no rise either.",
        "The rise is step * max(warmup, 1) ** -1.5 and the fall is step ** -0.5. Scale the smaller "
        "by d_model ** -0.5.",
    ],
)


def compare(learning_rate, steps, d_model, warmup):
    got = [learning_rate(step, d_model, warmup) for step in steps]
    expect(None not in got, "The result is None, as when a return is missing.")
    want = [reference(ours)(step, d_model, warmup) for step in steps]
    given = {"steps": steps, "d_model": d_model, "warmup": warmup}
    # Rates are so small that any two would agree within the usual tolerance.
    same(got, want, "The schedule", given=given, tolerance=1e-4 * min(want))


@exercise.check
def a_warm_up_of_four_steps(learning_rate):
    compare(learning_rate, [1, 2, 3, 4, 5, 16], 25, 4)


@exercise.check
def the_papers_schedule(learning_rate):
    compare(learning_rate, [1, 3999, 4000, 4001, 100_000], 512, 4000)


@exercise.check
def no_warm_up(learning_rate):
    compare(learning_rate, [1, 2, 9], 16, 0)
    compare(learning_rate, [1, 2], 16, 1)


@exercise.check
def a_random_schedule(learning_rate, rng):
    d_model, warmup = rng.integers(30, 900, 2).tolist()
    compare(learning_rate, [1, warmup // 2, warmup, 3 * warmup], d_model, warmup)


FORMULA = "    return d_model"

exercise.mistake(
    "optimiser-clock",
    "The warm-up starts at 0, so one step is wasted and the peak is late. Steps count from 1.",
    {"step * max": "(step - 1) * max"},
    {FORMULA: f"    step = max(step - 1, 1e-30)\n{FORMULA}"},
)
exercise.mistake(
    "optimiser-clock",
    "The count is one ahead, so the peak is early. The step that you are given counts from 1.",
    {FORMULA: f"    step += 1\n{FORMULA}"},
)
exercise.mistake(
    "optimiser-clock",
    "The rate does not rise and then fall as it should. Take the lower of step^-0.5 and step * "
    "warmup^-1.5.",
    {"min(step": "max(step"},
    {"** -1.5": "** 1.5"},
)
exercise.mistake(
    "optimiser-clock",
    "The rise has the wrong slope. It has to meet step^-0.5 at step == warmup.",
    {"** -1.5": "** -0.5"},
    {"** -1.5": "** -1"},
)
exercise.mistake(
    "optimiser-clock",
    "The shape is right, but the height is not. The factor in front is d_model^-0.5.",
    {"d_model**-0.5 * ": ""},
    {"d_model**-0.5": "d_model**0.5"},
)
exercise.mistake(
    "optimiser-clock",
    "A warm-up of 0 divides by zero. It should mean that the fall begins at once.",
    {"max(warmup, 1)": "warmup"},
    {"* max(warmup, 1) ** -1.5": "/ warmup**1.5"},
)
