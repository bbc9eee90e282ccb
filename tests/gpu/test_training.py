"""Whole steps, searches and runs on the GPU's path, beside the reference ops on the CPU."""

import numpy as np
import pytest

from minitransformer import Translator, UserError, pieces, train
from minitransformer.autograd import Tensor
from minitransformer.backend import to_host
from minitransformer.kernels.cuda import adam
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.checking.cases import TOLERANCES
from minitransformer.kernels.devices import open_device
from minitransformer.nn import Transformer
from minitransformer.pieces import REFERENCES
from tests.gpu.cases import (
    PAIRS,
    RATE,
    RUN,
    TINY,
    cpu_stepper,
    distance,
    graphs,
    new_stepper,
    searched,
    trained,
    trajectory,
    varied_batches,
)
from tests.toys import write_counting

VARIANTS = {
    "paper": {},
    "micro-batches and decay": {"micro_tokens": 40, "weight_decay": 0.5, "layers": 1},
    "pre-norm, learned positions": {"norm": "pre", "positions": "learned", "layers": 1},
}
# Pieces on arrays, pieces on tensors that call further pieces, and pieces outside the graph.
OWN = ["softmax", "layer_norm", "dropout", "matmul", "linear", "embed", "add_and_norm", "attention"]
OWN += ["cross_entropy", "decoder_layer", "backpropagate", "accumulate_gradients", "adam_update"]


def follows_the_cpu(device, precision, own=None, reference_ops=False, **changes):
    stepper = new_stepper(device, own, reference_ops, precision=precision, **changes)
    return distance(trajectory(stepper), trajectory(cpu_stepper(**changes))) < TOLERANCES[precision]


@pytest.mark.parametrize("variant", VARIANTS)
def test_steps_follow_the_cpu(device, precision, variant, capsys):
    assert follows_the_cpu(device, precision, **VARIANTS[variant])
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", OWN)
def test_a_learners_piece_runs_in_mixed_precision_and_sees_only_float32(device, name):
    seen = []

    def own(*arguments, **constants):
        arrays = (x.data if isinstance(x, Tensor) else x for x in arguments)
        seen.append({x.dtype.name for x in arrays if hasattr(x, "ndim")})
        return REFERENCES[name](*arguments, **constants)

    assert follows_the_cpu(device, "float16", {name: own}, layers=1)
    assert seen
    assert set().union(*seen) <= {"float32"}


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_the_reference_ops_run_on_the_device(device, precision):
    assert follows_the_cpu(device, precision, reference_ops=True)


@pytest.mark.parametrize("own", [{}, {"adam_update": REFERENCES["adam_update"]}])
def test_clipping_is_of_the_unscaled_gradient(device, own):
    assert follows_the_cpu(device, "float16", own, clip=0.2, **TINY)
    assert distance(*(trajectory(cpu_stepper(clip=limit, **TINY)) for limit in (0, 0.2))) > 0.1


def test_clipping_does_not_hide_an_overflow(device):
    own = {"clip_norm": lambda gradient, limit: gradient.clip(-limit, limit)}
    stepper = new_stepper(device, own, precision="float16", clip=0.2, **TINY)
    stepper.gradients[-1] = np.inf
    with pieces.using(stepper.table):
        stepper.clip()
        stepper.update(RATE)
    assert stepper.updater.get()[0].skipped == 1


def test_a_layer_of_ones_own_sees_only_float32(device):
    seen = set()

    class Watched(Transformer):
        def encode(self, *arguments):
            memory = super().encode(*arguments)
            seen.add(memory.dtype.name)
            return memory

    assert follows_the_cpu(device, "float16", model=Watched, **TINY)
    assert seen == {"float32"}


def test_a_piece_put_in_force_around_a_step_runs_in_it(device):
    steppers = new_stepper(device, precision="float16", **TINY), cpu_stepper(**TINY)
    with pieces.using({"relu": REFERENCES["tanh"]}):
        assert distance(*map(trajectory, steppers)) < TOLERANCES["float16"]


def test_the_loss_scale_reaches_a_term_that_a_model_adds(device):
    class Penalized(Transformer):
        def loss(self, *arguments):
            table = self.embedding.table
            return super().loss(*arguments) + (table * table).sum()

    assert follows_the_cpu(device, "float16", model=Penalized, **TINY)


@pytest.mark.parametrize(
    ("changes", "piece"),
    [
        ({"d_k": 5}, "multi_head_attention"),
        ({"d_ff": 11}, "feed_forward"),
        ({"d_model": 9}, "embed"),
    ],
)
def test_a_shape_that_no_kernel_takes_falls_back_and_says_so_once(device, changes, piece, capsys):
    assert follows_the_cpu(device, "float16", layers=1, **changes)
    assert capsys.readouterr().err.count(f"{piece} runs as the slower reference") == 1


def test_two_shards_add_up_to_the_batch(device):
    whole, shared = (new_stepper(device, precision="float32", dropout=0, layers=1) for _ in "ab")
    tokens = PAIRS.target_tokens
    loss = whole.accumulate(PAIRS, tokens, 1)
    parts = [shared.accumulate(part, tokens, 1, i, 5) for i, part in enumerate(PAIRS.split(5))]
    assert sum(map(float, parts)) == pytest.approx(float(loss))
    gradients = [[to_host(each.gradients)] for each in (whole, shared)]
    assert distance(*gradients) < 1e-5


def test_a_step_gives_the_same_bits_every_time(device):
    first, second = (trajectory(new_stepper(device, layers=1))[1] for _ in range(2))
    assert first.tobytes() == second.tobytes()


def updated(stepper, gradient):
    """An update from a gradient with this as its last element. Returns all of Adam's state."""
    stepper.gradients.fill(1)
    stepper.gradients[-1] = gradient
    with pieces.using(stepper.table):
        stepper.update(RATE)
    arrays, facts = stepper.state()
    arrays = [to_host(a).tobytes() for a in (stepper.weights, *arrays.values())]
    return arrays, facts["steps"], facts["loss_scale"][0]


@pytest.mark.parametrize("own", [{}, {"adam_update": REFERENCES["adam_update"]}])
@pytest.mark.parametrize("overflow", [np.inf, np.nan])
def test_an_overflow_halves_the_scale_and_leaves_adam_alone(device, own, overflow, capsys):
    stepper = new_stepper(device, own, precision="float16", layers=1, weight_decay=0.1)
    arrays, steps, scale = updated(stepper, 1)
    assert updated(stepper, overflow) == (arrays, steps, scale / 2)
    assert not stepper.gradients.any()
    assert updated(stepper, 1)[1:] == (2, scale / 2)
    stepper.close()
    assert "overflowed on 1 step" in capsys.readouterr().err


@pytest.mark.parametrize("own", [{}, {"adam_update": REFERENCES["adam_update"]}])
def test_the_scale_grows_and_survives_a_restart(device, own, monkeypatch):
    monkeypatch.setattr(adam, "GROW_AFTER", 2)
    first, second = (new_stepper(device, own, precision="float16", layers=1) for _ in range(2))
    assert [updated(first, 1)[2] / adam.FIRST_SCALE for _ in range(3)] == [1, 2, 2]
    second.restore(*first.state())
    assert updated(second, 1)[1:] == (4, 4 * adam.FIRST_SCALE)


def test_a_scale_too_large_for_the_gradients_comes_down(device):
    stepper = new_stepper(device, precision="float16", layers=1)
    stepper.updater.set(adam.Counts(), adam.HIGHEST_SCALE)
    losses, moved = trajectory(stepper, steps=9)
    counts, scale = stepper.updater.get()
    assert 0 < counts.skipped == 9 - counts.steps < 9
    assert scale == adam.HIGHEST_SCALE / 2**counts.skipped
    assert np.isfinite([*losses, *moved]).all()


@pytest.mark.parametrize("own", [{}, {"adam_update": REFERENCES["adam_update"]}])
def test_endless_overflow_ends_the_run_with_its_weights_whole(device, own, capsys):
    stepper = new_stepper(device, own, precision="float16", layers=1)
    before = updated(stepper, 1)[0]
    for _ in range(adam.SKIP_LIMIT - 1):
        updated(stepper, np.inf)
    assert np.isfinite(float(stepper.accumulate(PAIRS, 31, 1)))
    updated(stepper, np.inf)
    assert np.isnan(float(stepper(PAIRS, 2, RATE)))  # on which the loop gives up
    assert updated(stepper, 1)[0] == before
    stepper.close()
    assert "Resume with --set precision=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("capability", "expected"), [(60, "float32"), (75, "float16"), (80, "bfloat16")]
)
def test_the_precision_suits_the_card(emulated, capability, expected):
    emulated.capability = capability
    assert new_stepper(open_device("cuda")).precision.products.name == expected
    if capability < 80:
        with pytest.raises(UserError, match=f"no bfloat16. Use --set precision={expected}"):
            new_stepper(open_device("cuda"), precision="bfloat16")


def test_a_smaller_card_takes_smaller_micro_batches(emulated):
    stepper = new_stepper(open_device("cuda"), micro_tokens=0)
    assert stepper.micro_tokens == stepper.settings.batch_tokens
    emulated.memory = 1 << 24
    assert 100 < stepper.micro_tokens < 2000


def test_running_out_of_memory_names_the_setting(device, monkeypatch):
    stepper = new_stepper(device)
    monkeypatch.setattr(card(), "empty", lambda *_: device.xp.empty(1 << 50, np.uint8))
    with pytest.raises(UserError, match="--set micro_tokens=500"):
        stepper(PAIRS, 1, RATE)


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("changes", [{}, {"norm": "pre", "layers": 1}, {"d_k": 5}])
def test_a_search_finds_what_the_cpu_finds(device, beam, changes):
    expected = searched(cpu_stepper(for_search=True, **changes), beam)
    assert len({token for output in expected for token in output}) > 3
    assert searched(new_stepper(device, for_search=True, **changes), beam) == expected


def test_a_run_moves_between_the_devices(device, tmp_path):
    data, settings = write_counting(tmp_path / "data"), RUN | {"dropout": 0, "precision": "float32"}
    train(data, out=tmp_path / "still", steps=3, settings=settings, device="cpu")
    train(data, out=tmp_path / "moved", steps=1, settings=settings, device="cpu")
    train(out=tmp_path / "moved", resume=True, steps=2, device="cuda")
    train(out=tmp_path / "moved", resume=True, steps=3, device="cpu")
    still, moved = (
        Translator.load(tmp_path / "still", device="cpu"),
        Translator.load(tmp_path / "moved", device="cuda"),
    )
    weights = [
        [np.concatenate([to_host(w.data).ravel() for w in each.model.parameters().values()])]
        for each in (still, moved)
    ]
    assert distance(*weights) < 1e-5
    assert moved.translate(["one two", "", "six"]) == still.translate(["one two", "", "six"])


@pytest.mark.gpu
@pytest.mark.parametrize("reference_ops", [False, True])
def test_replayed_steps_give_the_weights_of_launched_ones(real, reference_ops, capsys):
    device, results = open_device("cuda"), []
    for wanted in (False, True):
        with graphs(wanted):
            stepper = new_stepper(device, None, reference_ops, precision="float32", clip=0.5)
        results.append(trained(stepper, varied_batches(20)))
    assert distance(*results) < 1e-3
    assert any(captured.trusted for captured in stepper.passes.job.graphs.values())
    assert capsys.readouterr().err == ""
