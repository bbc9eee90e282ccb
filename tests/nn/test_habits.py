"""What a user of PyTorch types either works, or is refused by name."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

from minitransformer import nn, ops, pieces
from minitransformer.autograd import GradientError, Tensor, check_gradients, no_grad, op
from minitransformer.autograd.habits import TENSOR_SPELLINGS
from minitransformer.internals.module_habits import MODULE_SPELLINGS
from minitransformer.optim import Adam, Muon
from minitransformer.randomness import Key
from tests.toys import toy_model


def leaf(values):
    return Tensor(np.array(values, float), requires_grad=True)


class Bowl(nn.Module):
    """The gradient of each weight is twice its value, and Adam's first step is the rate."""

    def __init__(self):
        self.a, self.b = nn.parameter(np.ones(2)), nn.parameter(np.full(2, 3.0))

    def backward(self):
        ((self.a * self.a).sum() + (self.b * self.b).sum()).backward()

    def values(self):
        return pytest.approx([self.a.data[0], self.b.data[0]])


@pytest.mark.parametrize("flat", [False, True])
def test_an_update_in_place_changes_the_weight(flat):
    model = Bowl()
    if flat:
        model.flatten()
    model.backward()
    with pytest.raises(TypeError, match=r"weight -= .*no_grad"):
        model.a -= model.a.grad
    with no_grad():
        for weight in model.parameters().values():
            weight -= 0.25 * weight.grad
        model.a *= Tensor(np.array(4.0))
        model.b[0] += 1
    assert model.values() == [2, 2.5] and list(model.parameters()) == ["a", "b"]


def test_a_bare_leaf_is_updated_in_place_and_other_tensors_are_not():
    w = alias = leaf([1])
    total = first = w * 2
    total += w
    total.backward()
    with pytest.raises(TypeError, match="no_grad"):
        w -= w.grad
    with no_grad():
        w -= w.grad
    assert (alias.item(), first.item(), total.item()) == (-2, 2, 3)
    with pytest.raises(TypeError, match=r"ops\.where"):
        total[0] = 0


def assign_data(model):
    model.a.data = np.full(2, 5.0)


def assign_a_tensor(model):
    model.a.data = model.a * 5


def change_data(model):
    model.a.data += 4


def load_tensors(model):
    model.load({"a": Tensor(np.full(2, 5.0)), "b": model.b})


def drop_gradients(model):
    model.a.data[...] = -5
    model.backward()
    model.a.data[...] = 5
    for weight in model.parameters().values():
        weight.grad = None


def zero_grad(model):
    model.a.data[...] = -7
    model.backward()
    model.a.data[...] = 5
    model.zero_grad()


def flatten_again(model):
    model.flatten()[0][:2] = 5


def freeze_and_unfreeze(model):
    model.freeze().unfreeze().a.data[...] = 5


ANY_OPTIMIZER = [assign_data, assign_a_tensor, change_data, load_tensors, drop_gradients, zero_grad]


@pytest.mark.parametrize("habit", [*ANY_OPTIMIZER, flatten_again, freeze_and_unfreeze])
def test_adam_goes_on_teaching_the_model(habit):
    model = Bowl()
    adam = Adam(*model.flatten())
    habit(model)
    model.backward()
    adam.step(0.5)
    assert model.values() == [4.5, 2.5] and model.a.dtype == np.float32
    assert not model.a.grad.any()


@pytest.mark.parametrize("habit", ANY_OPTIMIZER)
def test_so_does_a_hand_written_update_of_the_flat_arrays(habit):
    model = Bowl()
    weights, gradients = model.flatten()
    habit(model)
    model.backward()
    weights -= 0.25 * gradients
    assert model.values() == [2.5, 1.5]


@pytest.mark.parametrize("make", [lambda m: Adam(*m.flatten()), lambda m: Muon(m.parameters())])
def test_an_optimizer_clears_the_gradients_when_asked(make):
    model = Bowl()
    optimizer, model.a.grad = make(model), np.ones(2)
    model.backward()
    optimizer.zero_grad()
    optimizer.step(0.5)
    assert model.values() == [1, 3]


def test_pytorchs_arguments_to_an_optimizer_are_refused():
    weights = Bowl().parameters()
    with pytest.raises(TypeError, match=r"Adam\(\*model\.flatten\(\)"):
        Adam(weights, lr=0.1)
    with pytest.raises(TypeError, match="by name"):
        Muon(weights.values())


def test_a_piece_that_lists_fewer_weights_does_not_unseat_the_others():
    model = Bowl()
    adam = Adam(*model.flatten())
    with pieces.using({"named_parameters": lambda module: {"a": module.a}}):
        model.backward()
        adam.step(0.5)
    assert model.values() == [0.5, 2.5]


def test_padding_among_the_targets_is_refused_on_the_host():
    with pytest.raises(ValueError, match="-100 is no token"):
        nn.Batch.of([[2, 1]], [[3, 1, -100]])


def test_arrays_that_the_user_keeps_are_not_overwritten_by_an_assignment():
    model = Bowl()
    adam = Adam(*model.flatten())
    model.backward()
    saved, gradient = model.a.data, model.a.grad
    model.a.data, model.a.grad = saved + 9, None
    model.backward()
    assert (saved[0], gradient[0], model.a.grad[0]) == (1, 2, 20)
    model.a.data, model.b.data = model.b.data, saved
    adam.step(0.5)
    assert model.values() == [2.5, 0.5]


def test_a_weight_frozen_late_stays_though_adam_has_momentum():
    model = Bowl()
    adam = Adam(*model.flatten())
    for frozen, a in [(False, 0.9), (True, 0.9), (True, 0.9)]:
        model.a.requires_grad = not frozen
        model.backward()
        adam.step(0.1)
        assert model.a.data[0] == pytest.approx(a)
    model.unfreeze().backward()
    adam.step(0.1)
    assert model.a.data[0] < 0.87 and model.b.data[0] < 2.65


@pytest.mark.parametrize("change", ["replaced", "unfrozen", "resized", "retyped"])
def test_a_weight_with_no_place_in_the_flat_arrays_is_named(change):
    model = Bowl()
    model.a.requires_grad = change != "unfrozen"
    adam = Adam(*model.flatten())
    if change == "replaced":
        model.a = nn.parameter(np.ones(2))
    elif change == "resized":
        model.a.data = np.ones(5)
    elif change == "retyped":
        model.flatten(dtype=np.float64)
    model.unfreeze().backward()
    with pytest.raises(TypeError, match=r"^a .*make a new Adam"):
        adam.step(0.5)
    adam = Adam(*model.flatten())
    model.backward()
    adam.step(0.5)
    assert model.values() == [0.5, 2.5]


def test_a_new_layer_may_have_an_optimizer_of_its_own():
    model = Bowl()
    first = Adam(*model.flatten())
    model.extra = Bowl()
    second = Adam(*model.extra.flatten())
    model.backward(), model.extra.backward()
    first.step(0.5), second.step(0.25)
    assert (model.values(), model.extra.values()) == ([0.5, 2.5], [0.75, 2.75])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_learns_with_its_copied_optimizer(duplicate, order):
    model = Bowl()
    adam = Adam(*model.flatten())
    model.backward()
    twin, its_adam = duplicate((model, adam)[::order])[::order]
    its_adam.step(0.5)
    assert (model.values(), twin.values()) == ([1, 3], [0.5, 2.5])
    assert copy.copy(model).a is model.a
    adam.step(0.5)
    for each, optimizer in (model, adam), (twin, its_adam):
        each.backward()
        optimizer.step(0.5)
    assert (twin.a.data == model.a.data).all() and twin.a.data[0] < 0.1


def test_loading_another_models_weights_does_not_share_them():
    source, target = Bowl(), Bowl()
    target.load(source.parameters())
    source.a.data -= 1
    assert target.values() == [1, 3]


def test_flat_arrays_die_with_their_model():
    model = Bowl()
    arrays = [weakref.ref(array) for array in model.flatten()]
    del model
    gc.collect()
    assert [array() for array in arrays] == [None, None]


def test_assigning_a_result_over_a_weight():
    model = Bowl()
    model.a = model.a * 2  # while building, it is the new weight
    model.backward()
    assert model.a.grad.tolist() == [4, 4]
    for value in model.a - model.a.grad, model.a.detach(), np.zeros(2):
        with pytest.raises(TypeError, match=r"`a` is a weight.*`a\.data`"):
            model.a = value
    with no_grad(), pytest.raises(TypeError, match="`b` is a weight"):
        Bowl().b = Tensor(np.zeros(2))


def test_assigning_data_or_a_gradient_before_flatten():
    model = Bowl()
    model.a.data, model.b.data = np.full(3, 2.0), np.array([4, 4])
    model.a.grad, model.b.grad = Tensor(np.ones(3)), 0
    model.backward()
    assert (model.a.grad.tolist(), model.b.grad.tolist()) == ([5] * 3, [8] * 2)
    with pytest.raises(ValueError, match="does not fit"):
        model.a.grad = np.ones(1)
    model.freeze().a.grad = None
    scale = nn.parameter(2.0)
    (scale * scale).backward()
    scale.grad.fill(0)
    assert scale.grad == 0


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        ([1, -100], "row 1 is -100"),
        ([-1, 0], "row 0 is -1"),
        ([0, 10**6], "row 1 is 1000000"),
        ([1], "2 rows"),
        ([[0], [1]], r"shape \(2, 1\)"),
        ([0.0, 1.0], "integers, not float64"),
        ([True, False], "integers, not bool"),
    ],
)
def test_wrong_labels_are_named(labels, complaint, table):
    embedding = toy_model()[0].embedding
    x = Tensor(np.ones((2, embedding.table.shape[1]), embedding.table.dtype))
    with pytest.raises((TypeError, ValueError), match=complaint):
        embedding.loss(x, labels=np.array(labels), smoothing=0.1)
    expected = embedding.loss(x, labels=np.array([0, 1]), smoothing=0.1).item()
    for same in [0, 1], Tensor([0, 1]), np.array([0, 1], np.uint8):
        assert embedding.loss(x, labels=same, smoothing=0.1).item() == expected


@op
def scaled(x, weight, *, shift=0.0):
    return x * weight + np.sum(shift), lambda dy: (dy * weight, dy * x)


IDS = Tensor(np.array([1, 1, 0]))
MASKS = np.tril(np.ones((2, 3, 3)))
# Each is a function of two (3, 3) matrices, with the same function in our usual spelling.
FORGIVEN = {
    "dim": (
        lambda a, b: a.sum(dim=1, keepdim=True) * b.mean(dim=[0]) + ops.softmax(a, dim=0),
        lambda a, b: a.sum(1, keepdims=True) * b.mean(0) + ops.softmax(a, 0),
    ),
    "joining": (lambda a, b: ops.stack([a, b], dim=1), lambda a, b: ops.stack([a, b], 1)),
    "two axes": (
        lambda a, b: ops.stack([a, b]).transpose(0, -1),
        lambda a, b: ops.stack([a, b]).transpose(2, 1, 0),
    ),
    "a scalar's axis": (
        lambda a, b: a[0, 0].sum(-1) * b[0, 0].mean(0).max(-1),
        lambda a, b: a[0, 0] * b[0, 0],
    ),
    "Tensors as indices": (
        lambda a, b: a[IDS] + b[IDS, IDS] + a[Tensor(np.eye(3) > 0)] + b[list(IDS)],
        lambda a, b: a[IDS.data] + b[IDS.data, IDS.data] + a[np.eye(3) > 0] + b[IDS.data],
    ),
    "exponents": (
        lambda a, b: abs(a) ** b + 2**b + a ** np.array([1, 2, 3]),
        lambda a, b: (
            ops.exp(ops.log(abs(a)) * b)
            + ops.exp(b * np.log(2))
            + ops.stack([a[:, n] ** (n + 1) for n in range(3)], 1)
        ),
    ),
    "inputs by name": (
        lambda a, b: scaled(a, weight=b) + ops.relu(x=a) + ops.layer_norm(a, bias=b[0], gain=b[1]),
        lambda a, b: a * b + ops.relu(a) + ops.layer_norm(a, b[1], b[0]),
    ),
    "arrays as inputs": (
        lambda a, b: scaled(MASKS[0], b) + ops.layer_norm(a, np.ones(3), 0) * ops.exp(MASKS[0]),
        lambda a, b: (
            b * MASKS[0] + ops.layer_norm(a, *Tensor([[1.0] * 3, [0.0] * 3])) * np.e ** MASKS[0]
        ),
    ),
    "constants by position": (
        lambda a, b: ops.cross_entropy(a, IDS) * ops.dropout(b, 0.5, Key(0)),
        lambda a, b: ops.cross_entropy(a, labels=IDS.data) * ops.dropout(b, rate=0.5, key=Key(0)),
    ),
    "a larger mask of ones": (
        lambda a, b: ops.softmax(ops.mask_scores(a * b, allowed=Tensor(MASKS))),
        lambda a, b: ops.softmax(ops.mask_scores(ops.stack([a * b] * 2), allowed=MASKS > 0)),
    ),
}


@pytest.mark.parametrize("name", FORGIVEN)
def test_another_spelling_gives_the_same_values_and_true_gradients(name, rng):
    theirs, ours = FORGIVEN[name]
    arrays = rng.normal(size=(2, 3, 3))
    found, expected = (each(*map(Tensor, arrays)).data for each in (theirs, ours))
    np.testing.assert_allclose(found, expected, rtol=1e-12, strict=True)
    check_gradients(theirs, *arrays, tolerance=1e-5)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda x: scaled(x, x, shift=x), "`shift` of scaled is a constant"),
        (lambda x: scaled(x, x, shift=[x, x]), "`shift` of scaled is a constant"),
        (lambda x: x + [x[0], x[1]], "cut the graph"),  # noqa: RUF005
        (lambda x: Tensor([x[0, 0], x[1, 1]]), r"ops\.stack"),
        (lambda x: np.mean([x.sum(), x.max()]), "cut the graph"),
        (lambda x: np.sum(x), r"np\.sum would cut"),
        (lambda x: np.where(x > 0, x, 0), r"np\.where would cut"),
        (lambda x: np.array_equal(x, x), r"np\.array_equal"),
        (lambda x: np.exp(x), "does not support ufuncs"),
        (lambda x: x.transpose(0, 1), r"x\.T"),
        (lambda x: x.transpose(-2, -1), r"x\.T"),
        (lambda x: x.max(dim=1), "argmax"),
        (lambda x: ops.max(x, dim=1), "argmax"),
        (lambda x: list(x.sum()), "unsized"),
        (lambda x: ops.mask_scores(x, allowed=np.array([0, -np.inf])), "mask == 0"),
        (lambda x: ops.dropout(x, rate=1, key=Key(0)), "below 1"),
        (lambda x: ops.layer_norm(x, x[:1], x[0]), r"gain and a bias of shape \(2,\)"),
        (lambda x: ops.cross_entropy(x[None], labels=[[0, 1]]), "reshape"),
        (lambda x: ops.cross_entropy(x, labels=[0, 1], smoothing=10), "between 0 and 1"),
    ],
)
def test_what_would_be_silently_wrong_is_refused(call, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call(leaf([[1, 2], [3, 4]]))


@pytest.mark.parametrize("other", [np.float64, np.int64])
def test_operands_of_two_dtypes_each_get_their_own(other, table, rng):
    layer, x = nn.Linear(2, 3, rng), Tensor(np.array([[1, 2]], other))
    ops.concatenate([layer(x), layer.weight * x.T]).sum().backward()
    assert layer.weight.grad.dtype == np.float32
    assert layer.weight.grad.tolist() == [[2] * 3, [4] * 3]


def test_a_rule_that_widens_for_no_reason_is_still_named():
    widened = op(lambda x: (x.astype(np.float64), lambda dy: (dy,)))
    with pytest.raises(GradientError, match="float64 gradient"):
        widened(nn.parameter([1.0])).backward()


def test_comparisons_and_conversions():
    a, b = Tensor(np.array([4, 5, 6])), leaf([4, 0, 6])
    for other in b, b.data, [4, 0, 6]:
        assert (a == other).tolist() == (other == a).tolist() == [True, False, True]
        assert (a != other).tolist() == [False, True, False]
    assert a not in (None, "a") and 5 in a and 7 not in a and {a: 1, b: 2}[b] == 2
    assert (int(b.sum()), f"{b.mean():.2f}", np.mean(a), np.shape(b)) == (10, "3.33", 5, (3,))


def test_names_that_we_lack_say_what_to_use():
    for thing, spellings in (leaf([1]), TENSOR_SPELLINGS), (Bowl(), MODULE_SPELLINGS):
        for name in " ".join(spellings).split():
            with pytest.raises(AttributeError, match=f"has no `{name}`. Use "):
                getattr(thing, name)
    model = Bowl()
    model.training = True
    assert model.training
    for weight in model.parameters():
        with pytest.raises(AttributeError, match=r"parameters\(\)\.values\(\)"):
            print(weight.grad)
        with pytest.raises(AttributeError, match=r"parameters\(\)\.values\(\)"):
            weight.requires_grad = False
