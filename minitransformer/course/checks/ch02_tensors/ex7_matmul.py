from minitransformer.autograd import arithmetic
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch02_tensors import operands
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[arithmetic.matmul],
    hints=[
        "Write down the shapes of a, b and dy, with M, K and N all different. Which product of "
        "two of them has the shape of a? Which has the shape of b?",
        "dA = dY B^T and dB = A^T dY, for each matrix of the stack. A matrix that the whole "
        "stack shares was broadcast, like any other value.",
        "da = dy @ b.swapaxes(-1, -2), and db = a.swapaxes(-1, -2) @ dy. Unbroadcast each to its "
        "input's shape.",
    ],
)


def compare(matmul, rng, *pairs):
    for shapes in pairs:
        same_rule(matmul, arithmetic.matmul, *operands(rng, shapes))


@exercise.check
def two_matrices(matmul, rng):
    compare(matmul, rng, ((2, 2), (2, 2)), ((2, 3), (3, 4)))


@exercise.check
def two_stacks_of_matrices(matmul, rng):
    compare(matmul, rng, ((2, 2, 2), (2, 2, 2)), ((5, 6, 2, 3), (5, 6, 3, 4)))


@exercise.check
def one_matrix_shared_by_a_stack(matmul, rng):
    compare(matmul, rng, ((5, 2, 3), (3, 4)), ((2, 3), (5, 3, 4)), ((5, 1, 2, 3), (6, 3, 4)))
    same_in_float32(matmul, arithmetic.matmul, *operands(rng, [(5, 2, 3), (3, 4)]))
    compare(matmul, rng, ((5, 2, 3), (1, 3, 4)), ((1, 3), (3, 1)))


DA, DB = "dy @ b.swapaxes(-1, -2)", "a.swapaxes(-1, -2) @ dy"
exercise.mistake(
    "matmul-grad",
    "A transpose is missing or misplaced. Square matrices hide that: try your formula on the "
    "shapes (2, 3) and (3, 4).",
    {DA: "dy @ b"},
    {DA: "b.swapaxes(-1, -2) @ dy"},
    {DA: "b @ dy.swapaxes(-1, -2)"},
    {DB: "a @ dy"},
    {DB: "dy @ a.swapaxes(-1, -2)"},
    {DB: "dy.swapaxes(-1, -2) @ a"},
)
exercise.mistake(
    "matmul-grad",
    "On a NumPy array, .T reverses all the axes. Swap only the last two: .swapaxes(-1, -2).",
    {"b.swapaxes(-1, -2)": "b.T"},
    {"a.swapaxes(-1, -2)": "a.T"},
)
exercise.mistake(
    "matmul-grad",
    "A matrix that a whole stack shares is used once for each member, so its gradient is the sum "
    "over the stack.",
    {"unbroadcast(db, b.shape)": "db"},
    {"unbroadcast(da, a.shape)": "da"},
    {"unbroadcast(db, b.shape)": "db.mean(axis=0) if db.ndim > b.ndim else db"},
)
