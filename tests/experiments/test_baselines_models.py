"""The recurrent and the convolutional model, as the trainer and the search use them."""

import math
import pickle
from contextlib import closing

import numpy as np
import pytest

from minitransformer.autograd import no_grad, tensor
from minitransformer.data.batches import Pairs
from minitransformer.experiments.baselines.flops import training_flops
from minitransformer.experiments.baselines.recipe import CONTENDERS, TERMS
from minitransformer.kernels.cpu.threads import Team
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Batch, ModelConfig, Noise, Tokens
from minitransformer.nn.layout import START
from minitransformer.randomness import Key
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.threads import ShardedStepper
from minitransformer.training.step import Stepper
from tests.toys import SIZES, sentences

everyone = pytest.mark.parametrize("contender", CONTENDERS, ids=lambda each: each.name)


@pytest.fixture(params=CONTENDERS[1:], ids=lambda each: each.name)
def contender(request):
    return request.param


@pytest.fixture
def pairs(rng):
    return Pairs(sentences(rng, 4, 7, 1, 3), sentences(rng, 3, 1, 6, 6))


def toy(contender, dtype=np.float64):
    """(model, flat weights, flat gradients). No bias is 0, which would hide padding's share."""
    positions = contender.shapes["recorded"].get("positions", "sinusoidal")
    model = contender.architecture.build(ModelConfig(**SIZES, positions=positions), 0)
    weights, gradients = model.flatten(dtype=dtype)
    weights += np.random.default_rng(0).normal(0, 0.1, weights.shape).astype(dtype)
    return model, weights, gradients


def logits(model, sources, targets):
    return model.logits(Batch.of(sources, targets)).data


def test_every_weights_gradient_agrees_with_finite_differences(contender, pairs, table, rng):
    model, batch = toy(contender)[0], Batch.of(pairs.sources, pairs.targets)

    def loss():
        return model.loss(batch, Noise(0.2, Key(1)), smoothing=0.1)

    loss().backward()
    for name, weight in model.parameters().items():
        nudge, ends = rng.normal(0, 1e-6, weight.shape), []
        for move in nudge, -2 * nudge:
            weight.data += move
            ends.append(float(loss().data))
        weight.data += nudge
        slope = (ends[0] - ends[1]) / 2
        assert np.vdot(weight.grad, nudge) == pytest.approx(slope, rel=1e-5, abs=1e-12), name
        assert abs(weight.grad).max() > 0, name


def test_padding_and_batching_change_nothing(contender, pairs, table):
    model = toy(contender)[0]
    alone = [logits(model, [s], [t]) for s, t in zip(pairs.sources, pairs.targets, strict=True)]
    together = logits(model, pairs.sources, pairs.targets)
    np.testing.assert_allclose(together, np.concatenate(alone), atol=1e-12)


def test_a_prediction_depends_on_the_whole_source_and_on_no_later_target(contender):
    model, source, target = toy(contender)[0], [2, 3, 4, 5, 6, 7], [8, 9, 10, 11, 12]
    before = logits(model, [source], [target])

    def moved(source, target):
        return (abs(logits(model, [source], [target]) - before).max(axis=1) > 1e-9).tolist()

    for place in range(len(target)):
        changed = [*target[:place], 16, *target[place + 1 :]]
        assert moved(source, changed) == [row > place for row in range(len(target))]
    for place in range(len(source)):
        assert all(moved([*source[:place], 16, *source[place + 1 :]], target))


def test_stepping_equals_teacher_forcing_while_hypotheses_fork_and_end(contender, table, rng):
    model, sources = toy(contender)[0], sentences(rng, 3, 6, 2)
    start = contender.architecture.pieces["start_decoding"]
    history, tokens = np.empty((3, 1, 0), int), np.full((3, 1), START)
    with no_grad():
        decoder = start(model, Tokens.of(sources))
        for going, beam in ([0, 1, 2], 2), ([0, 1, 2], 3), ([0, 2], 3), ([0, 1], 2), ([1], 1):
            found = decoder.step(tokens)
            for sentence, hypothesis in np.ndindex(tokens.shape):
                target = [*history[sentence, hypothesis], 2]
                expected = logits(model, [sources[sentence]], [target])[-1]
                np.testing.assert_allclose(found[sentence, hypothesis], expected, atol=1e-12)
            going = np.array(going)
            parents = rng.integers(tokens.shape[1], size=(len(going), beam))
            decoder.select(going, parents)
            sources, tokens = [sources[i] for i in going], rng.integers(2, 17, parents.shape)
            history = np.concatenate([history[going[:, None], parents], tokens[..., None]], axis=2)


def test_float32_stays_float32(contender, pairs, table):
    model = toy(contender, np.float32)[0]
    loss = model.loss(Batch.of(pairs.sources, pairs.targets), Noise(0.1, Key(0)))
    loss.backward()  # which refuses a gradient of another dtype than its input's
    decoder = contender.architecture.pieces["start_decoding"](model, Tokens.of(pairs.sources))
    assert loss.dtype == decoder.step(np.full((4, 1), START)).dtype == np.float32


def test_threads_with_copies_of_the_model_find_the_same_gradient(contender, pairs):
    settings, gradients = Settings(**SIZES, dropout=0), []
    for kind, *team in [Stepper], [ShardedStepper, Team(2, 2)]:
        with closing(kind(toy(contender)[0], settings, 0, CPU, {}, *team)) as stepper:
            stepper.accumulate(pairs, pairs.target_tokens, 1)
            gradients.append(stepper.gradients)
    assert abs(gradients[0]).max() > 0.01
    np.testing.assert_allclose(*gradients, atol=1e-5)


def test_another_process_can_be_told_the_architecture(contender):
    assert pickle.loads(pickle.dumps(contender.architecture)) == contender.architecture


def built(contender, size):
    settings = PRESETS["small"].changed(TERMS[size].settings | contender.shapes[size])
    return contender.architecture.build(settings.model, 0)


@pytest.mark.parametrize("size", TERMS)
def test_the_models_have_about_as_many_parameters(size):
    transformer, *others = (built(each, size).parameter_count() for each in CONTENDERS)
    assert others == pytest.approx([transformer] * 2, rel=0.05)


@everyone
def test_a_new_model_does_not_predict_its_own_input(contender, rng):
    """mixed_signs sees to that in the Transformer, whose residuals carry the input to the top."""
    model, (source, target) = built(contender, "recorded"), sentences(rng, 20, 200, vocab_size=4000)
    scores = logits(model, [source], [target])
    assert abs(scores[np.arange(1, 200), target[:-1]].mean()) < 0.5


def flops_performed(monkeypatch, model, pairs):
    """Watch the arrays that go into every op and every backward, and count their products."""
    multiplications = []

    class Watched(np.ndarray):
        def __matmul__(self, other):
            y = super().__matmul__(other)
            multiplications.append(y.size * self.shape[-1])
            return y

        def __array_function__(self, function, types, args, kwargs):
            assert function not in (np.dot, np.vdot, np.tensordot, np.outer)
            y = super().__array_function__(function, types, args, kwargs)
            if function is np.einsum:
                sizes = {}
                for letters, x in zip(args[0].split("->")[0].split(","), args[1:], strict=True):
                    sizes |= zip(letters, x.shape, strict=True)
                multiplications.append(math.prod(sizes.values()))
            return y

    def watched(x):
        return np.asarray(x).view(Watched)

    def apply(rule, *inputs, original=tensor.apply, **constants):
        def watching(*arrays, **constants):
            y, backward = rule(*map(watched, arrays), **constants)
            return y, lambda dy: backward(watched(dy))

        return original(watching, *inputs, **constants)

    with monkeypatch.context() as patch:
        patch.setattr(tensor, "apply", apply)
        model.loss(Batch.of(pairs.sources, pairs.targets)).backward()
    return 2 * sum(multiplications)


@everyone
def test_the_counted_flops_are_the_products_performed(contender, pairs, monkeypatch, rng):
    model = toy(contender)[0]

    def counted(pairs):
        return training_flops(contender.products, model.config, pairs)

    unpadded = Pairs(sentences(rng, 7, 7, 7), sentences(rng, 5, 5, 5))
    assert counted(unpadded) == flops_performed(monkeypatch, model, unpadded)
    one_by_one = [flops_performed(monkeypatch, model, each) for each in pairs.split(len(pairs))]
    assert counted(pairs) == sum(one_by_one)
    # Attention alone works on padding.
    assert 1 < flops_performed(monkeypatch, model, pairs) / counted(pairs) < 1.2
