import math

from minitransformer.course.checks.ch14_wmt import refuses
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def passes_per_step(
    batch_tokens: int, devices: int, memory: int, parameters: int, bytes_per_token: int
) -> int:
    free = memory - 4 * 4 * parameters
    tokens_per_pass = free // bytes_per_token
    if tokens_per_pass < 1:
        raise ValueError("Not even one token fits beside the model.")
    return math.ceil(batch_tokens / (devices * tokens_per_pass))


exercise = Exercise(
    supplies=[passes_per_step],
    hints=[
        "What is in a device's memory before the first token arrives? Does a second device "
        "make that any smaller?",
        "Each parameter has four float32 numbers, on every device. The rest of the memory holds "
        "a whole number of tokens, and all the devices take that many in each pass.",
        "fit = (memory - 16 * parameters) // bytes_per_token. Raise if it is below 1. Otherwise "
        "divide batch_tokens by devices * fit, and round up.",
    ],
)
ours = passes_per_step


def agrees(yours, batch_tokens, devices, memory, what):
    given = {"batch_tokens": batch_tokens, "devices": devices, "memory": memory}
    given |= {"parameters": 500, "bytes_per_token": 100}
    same(yours(*given.values()), ours(*given.values()), what, given=given)


@exercise.check
def one_device(passes_per_step):
    agrees(passes_per_step, 6000, 1, 10_000, "The number of passes")


@exercise.check
def no_token_is_left_over_or_cut(passes_per_step):
    agrees(passes_per_step, 41, 1, 10_000, "With a token left over, the number of passes")
    agrees(passes_per_step, 5, 1, 10_000, "For a small batch, the number of passes")
    agrees(passes_per_step, 100, 1, 8250, "With room for 2.5 tokens, the number of passes")


@exercise.check
def devices_share_the_batch_and_not_the_model(passes_per_step):
    agrees(passes_per_step, 6000, 4, 10_000, "On 4 devices, the number of passes")
    agrees(passes_per_step, 61, 3, 10_000, "On 3 devices, the number of passes")


@exercise.check
def a_model_that_does_not_fit_is_refused(passes_per_step):
    for memory in (7000, 8000, 8099):
        expect(
            refuses(passes_per_step, 100, 8, memory, 500, 100),
            f"500 parameters leave no room for a token of 100 bytes in {memory}: raise ValueError.",
        )
    agrees(passes_per_step, 100, 8, 8100, "With room for one token, the number of passes")


@exercise.check
def any_sizes(passes_per_step, rng):
    for _ in range(8):
        sizes = rng.integers([1, 1, 8100], [9000, 9, 12_000]).tolist()
        agrees(passes_per_step, *sizes, "The number of passes")


exercise.mistake(
    "memory-budget",
    "Training holds four numbers for each parameter, of 4 bytes each: the weight, its gradient "
    "and Adam's two moments.",
    *({"4 * 4 *": f"{size} *"} for size in (0, 4, 8, 12)),
)
exercise.mistake(
    "memory-budget",
    "Rounding down leaves tokens out of the step. The last pass may be a small one.",
    {"math.ceil": "math.floor"},
)
exercise.mistake(
    "memory-budget",
    "A batch that divides exactly needs no extra pass.",
    {"math.ceil": "1 + math.floor"},
)
exercise.mistake(
    "memory-budget",
    "A pass holds a whole number of tokens. Round that down first.",
    {"free //": "free /"},
)
exercise.mistake(
    "memory-budget",
    "The devices share the batch, so each makes fewer passes.",
    {"devices * tokens": "tokens"},
)
exercise.mistake(
    "memory-budget",
    "Every device holds the whole model. Only the batch is shared out.",
    {"4 * parameters": "4 * parameters // devices"},
)
