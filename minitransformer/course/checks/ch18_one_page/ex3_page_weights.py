import numpy as np

from minitransformer.course.checks.ch18_one_page import milestone, run, same_names, weights_of
from minitransformer.course.checks.ch18_one_page.transformer import initial_weights
from minitransformer.course.expect import expect
from minitransformer.nn import ModelConfig, Transformer


def new_weights(vocab, d_model, d_ff, layers, seed):
    return initial_weights(vocab, d_model, d_ff, layers, seed)


exercise = milestone(
    new_weights,
    initial_weights,
    hints=[
        "Write one helper that adds a linear layer under a name, and one that adds a norm.",
        "Loop over the stacks, the layers and the sub-layers, and build the names with f-strings. "
        "Make one generator from the seed, and draw every weight from it.",
        "The table is normal with deviation d_model ** -0.5. A matrix is uniform within "
        "sqrt(6 / (d_in + d_out)). Biases are 0 and gains 1. Convert all to float32 at the end.",
    ],
)
SIZES = 50, 32, 48, 2


@exercise.check
def names_and_shapes(new_weights):
    for sizes in [(7, 4, 6, 1), (9, 6, 4, 3)]:
        vocab, d_model, d_ff, layers = sizes
        model = Transformer(ModelConfig(vocab, layers, d_model, d_ff, heads=2))
        same_names(run(new_weights, *sizes, 0), weights_of(model))


@exercise.check
def sizes_that_train(new_weights):
    for name, array in run(new_weights, *SIZES, 0).items():
        claim = f"{name} is {array.dtype}. Make it float32, which trains about twice as fast."
        expect(array.dtype == np.float32, claim, mistake="silent-float64")
        if array.ndim == 1:
            want = int(name.endswith("gain"))
            expect((array == want).all(), f"{name} should start as all {want}.")
            continue
        want = array.shape[name == "embedding.table"] ** -0.5
        expect(
            0.5 * want < array.std() < 1.6 * want and abs(array.mean()) < 0.3 * want,
            f"{name} has mean {array.mean():.2g} and deviation {array.std():.2g}. With about 0 "
            f"and {want:.2g}, activations keep their size from layer to layer.",
            mistake="initial-scale",
        )


@exercise.check
def the_seed_decides_and_no_two_matrices_are_equal(new_weights):
    first, again, other = (run(new_weights, *SIZES, seed) for seed in (0, 0, 1))
    seen = {}
    for name in (name for name in first if first[name].ndim == 2):
        expect((first[name] == again[name]).all(), f"The same seed gave another {name}.")
        expect((first[name] != other[name]).any(), f"Another seed gave the same {name}.")
        twin = seen.setdefault(first[name].tobytes(), name)
        claim = f"{twin} equals {name}. Make one generator, and draw each matrix from it."
        expect(twin == name, claim, mistake="shared-layers")


@exercise.check
def random_sizes(new_weights, rng):
    vocab, d_ff = rng.integers(10, 200, 2).tolist()
    model = Transformer(ModelConfig(vocab, 1, 4, d_ff, heads=2))
    same_names(run(new_weights, vocab, 4, d_ff, 1, 0), weights_of(model))


exercise.mistake(
    "weight-layout",
    "A layer computes x @ weight here, so its matrix is (d_in, d_out). PyTorch's is the transpose.",
    {"limit, (d_in, d_out))": "limit, (d_out, d_in))"},
)
