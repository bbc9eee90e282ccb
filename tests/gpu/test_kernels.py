"""Each kernel's own source, launched by its own wrapper, against its reference."""

import re
from functools import partial

import numpy as np
import pytest

from minitransformer import pieces
from minitransformer.autograd import Tensor, no_grad
from minitransformer.backend import to_host
from minitransformer.kernels.cuda import KERNELS, loss
from minitransformer.kernels.cuda.checking import cases as checks
from minitransformer.kernels.cuda.checking.cases import (
    IN_EVERY_PRECISION,
    IN_FLOAT32,
    TOLERANCES,
    error_of,
)
from minitransformer.kernels.cuda.launcher import FLOAT32, FOLDER, kernel
from minitransformer.kernels.cuda.precision import precisions_of
from minitransformer.nn import Batch, Module, embedding
from minitransformer.randomness import Key
from minitransformer.search import start_decoding
from tests.gpu.cases import new_stepper, trajectory

CASES = IN_EVERY_PRECISION | IN_FLOAT32
EDGES = {
    "a long sentence": partial(checks.check_attention, queries=(70, 3), causal=True),
    "more keys than queries": partial(checks.check_attention, queries=(2, 20), keys=(50, 3)),
    "one row": partial(checks.check_add_and_norm, rows=1, width=40),
    "whole chunks": partial(checks.check_add_and_norm, rows=5, width=512),
    "a narrow table": partial(checks.check_embed, width=8),
    "three words": partial(checks.check_output_loss, vocabulary=3),
    "more rows than blocks": partial(CASES["linear, no epilogue"], rows=17_001),
    "more sums than threads": partial(checks.check_add_and_norm, rows=2077, width=40),
}
LARGE = {
    "base's attention": partial(checks.check_attention, queries=(256, 31, 100) * 9, causal=True),
    "the widest head": partial(checks.check_attention, d_k=128, d_v=128),
    "base's norm": partial(checks.check_add_and_norm, rows=25_001, width=512),
    "big's norm": partial(checks.check_add_and_norm, rows=999, width=1024),
    "the paper's vocabulary": partial(checks.check_output_loss, rows=301, vocabulary=37_000),
}


@pytest.mark.parametrize("name", IN_EVERY_PRECISION)
def test_a_kernel_matches_its_reference(device, precision, name):
    assert error_of(CASES[name], precision) < TOLERANCES[precision]


@pytest.mark.parametrize("name", IN_FLOAT32)
def test_a_float32_kernel_matches_its_reference(device, name):
    assert error_of(CASES[name], "float32") < TOLERANCES["float32"]


@pytest.mark.parametrize("name", EDGES)
def test_at_the_edges_of_its_sizes(device, precision, name):
    assert error_of(EDGES[name], precision) < TOLERANCES[precision]


@pytest.mark.gpu
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("name", LARGE)
def test_at_sizes_too_large_to_emulate(real, precision, name):
    if precision not in precisions_of(real.capability):
        pytest.skip(f"this card has no {precision}")
    assert error_of(LARGE[name], precision) < TOLERANCES[precision]


@pytest.mark.parametrize(
    "name", [name for name in CASES if not name.startswith(("cuBLAS", "matmul"))]
)
def test_the_order_of_warps_and_blocks_changes_no_bit(emulated, name):
    precision, runs = "bfloat16" if name in IN_EVERY_PRECISION else "float32", []
    for emulated.reverse in (False, True):
        runs.append([array.tobytes() for array in checks.on_card(CASES[name], precision)])
    assert runs[0] == runs[1]
    assert emulated.launched


def test_every_piece_has_a_case_and_every_kernel_runs(emulated, capsys):
    from minitransformer.kernels.devices import open_device

    assert {each.replaces for each in KERNELS} <= {name.split(",")[0] for name in CASES}
    for name, case in CASES.items():
        checks.on_card(case, "float32" if name in IN_FLOAT32 else "float16")
    trajectory(new_stepper(open_device("cuda"), precision="float16", layers=1), steps=1)
    sources = "\n".join(path.read_text(encoding="utf-8") for path in FOLDER.glob("*.cu"))
    assert set(emulated.launched) == set(re.findall(r"^KERNEL (\w+)\(", sources, re.MULTILINE))
    assert capsys.readouterr().err == ""  # nothing fell back to its reference


def with_frozen(bench, frozen):
    """The gradients of the model's other weights. A frozen one has no node and its own array."""
    model = checks.small_model(bench, layers=1)
    weights = model.parameters()
    for name, weight in weights.items():
        if re.search(frozen, name):
            weight.data, weight.node = weight.data.copy(), None
    batch = Batch.of(bench.sentences(9, 1), bench.sentences(5, 7), bench.xp)
    model.loss(batch).backward(bench.array())
    return [w.grad for name, w in weights.items() if w.node and not name.endswith("key.bias")]


@pytest.mark.parametrize("frozen", ["weight", "bias", "table|encoder|key|gain", r"^(?!.*query\.w)"])
def test_frozen_weights_change_no_other_gradient(device, frozen, capsys):
    assert error_of(partial(with_frozen, frozen=frozen), "float32") < TOLERANCES["float32"]
    assert capsys.readouterr().err == ""


class Doubled(Module):
    """A user's projection, with none of Linear's attributes."""

    def __init__(self, inner):
        self.inner = inner

    def __call__(self, x):
        return self.inner(x) * 2


def with_own_projection(bench):
    model = checks.small_model(bench, layers=1)
    attention = model.decoder[0].self_attention
    attention.key = Doubled(attention.key)
    batch = Batch.of(bench.sentences(9, 1), bench.sentences(5, 7), bench.xp)
    with no_grad():
        first = start_decoding(model, batch.source).step(np.full((2, 1), -1))
        return [model.logits(batch).data, first]


def test_a_users_own_layer_gets_past_the_guards(device):
    assert error_of(with_own_projection, "float32") < TOLERANCES["float32"]


SELF, CAUSAL = "multi_head_attention, self", "multi_head_attention, causal"
PLAIN = "linear, no epilogue"
PLANTED = {
    "a missing barrier": (PLAIN, "= x.at[i];\n  __syncthreads();", "= x.at[i];"),
    "shared memory reused early": ("output_loss", "__syncthreads();  // the last use", "//"),
    "a missing warp barrier": (SELF, "pair[1]);\n  }\n  __syncwarp();", "pair[1]);\n  }"),
    "a look ahead": (CAUSAL, "place <= first + row_of(e)", "place <= first + row_of(e) + 1"),
    "swapped fragments": (SELF, "x, y[0], y[2]", "x, y[0], y[1]"),
    "a lost tail": ("output_loss", "else x.at[i] = FORBIDDEN;", ""),
    "another mask": ("embed", "dropout(load8(dy + at), at)", "dropout(load8(dy + at), at + 8)"),
}
FAULTS = {
    "outside an array": ("linear", "if (at < size) store8(y", "if (at <= size) store8(y"),
    "misaligned": (PLAIN, "load8(bias + column);\n  for", "load8(bias + column + 1);\n  for"),
    "missed a warp-wide": ("linear", "if (warp() != 0) return;", "if (threadIdx.x) return;"),
    "missed a barrier": (
        PLAIN,
        "  sum = sum_of_warps",
        "  if (warp()) return;\n  sum = sum_of_warps",
    ),
}


def plant(card, right, wrong):
    card.edit = lambda source: source.replace(right, wrong)


@pytest.mark.parametrize("bug", PLANTED)
def test_a_planted_bug_gives_a_wrong_result(emulated, bug):
    name, right, wrong = PLANTED[bug]
    plant(emulated, right, wrong)
    assert error_of(CASES[name], "bfloat16") > TOLERANCES["bfloat16"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_named(emulated, fault):
    from tests.gpu.emulator import KernelFault

    name, right, wrong = FAULTS[fault]
    plant(emulated, right, wrong)
    with pytest.raises(KernelFault, match=fault):
        error_of(CASES[name], "bfloat16")


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # the known answers of the Random123 library
        ([0] * 4, [0, 0], "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ([2**32 - 1] * 4, [2**32 - 1] * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ],
)
def test_the_dropout_oracle_is_philox(counter, key, expected):
    assert " ".join(f"{word:08x}" for word in checks.philox(counter, np.array(key))[0]) == expected


def test_masks_drop_their_share_and_each_part_of_the_key_counts(device):
    like, keep_mask = device.xp.zeros(20_001, FLOAT32), device.table()["keep_mask"]
    keys = Key(0), Key(1), Key(0, step=1), Key(0, micro_batch=1), Key(0, site=1)
    masks = np.array([to_host(keep_mask(like, 0.3, key)) for key in keys])
    assert masks.mean(axis=1) == pytest.approx(0.7, abs=0.015)
    assert np.corrcoef(masks) == pytest.approx(np.eye(len(keys)), abs=0.03)


def test_fewer_tokens_than_candidates(device):
    logits = np.array([[[0.5, 3, 1, 2]]], FLOAT32)
    arguments = np.zeros((1, 1)), 8, [1]
    found = device.table()["best_continuations"](device.xp.asarray(logits), *arguments)
    expected = pieces.REFERENCES["best_continuations"](logits, *arguments)
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("label", [-100, 5])
def test_a_label_outside_the_vocabulary_is_refused_or_gives_nan(device, label, monkeypatch):
    x, table = (Tensor(device.xp.ones((rows, 8), FLOAT32)) for rows in (2, 5))
    with pieces.using(device.table()):
        with pytest.raises(ValueError, match=f"the label in row 1 is {label}"):
            pieces.call("output_loss", x, table, labels=np.array([0, label]), smoothing=0)
        # Labels that are on the GPU already are not read by the host, which would have to wait.
        monkeypatch.setattr(loss, "checked_labels", lambda labels, *_: labels)
        found = pieces.call(
            "output_loss", x, table, labels=device.xp.array([0, label]), smoothing=0
        )
    assert np.isnan(to_host(found.data))


def test_an_id_outside_the_table_gives_nan_and_reads_nothing(device):
    table, xp = Tensor(device.xp.ones((3, 8), FLOAT32)), device.xp
    ids, positions = xp.asarray([2, 3, 10**9, 0]), xp.asarray([0, 0, 0, 3])
    with pieces.using(device.table()):
        y = embedding.embed(table, table, ids=ids, positions=positions, rate=0, key=None)
    assert np.isnan(to_host(y.data)).all(axis=1).tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (lambda y, x: (y, x), "takes 3 arguments, not 2"),
        (lambda y, x: (x, x, 8), "y of the kernel narrow must be an array of float16, not float32"),
        (lambda y, x: (y, None, 8), "x of .* not NoneType"),
        (lambda y, x: (y, x[::2], 8), "must be contiguous"),
        (lambda y, x: (y, x[1:], 8), "aligned to 16 bytes"),
        (lambda y, x: (y, x, 8.0), "size of .* fits int64, not float"),
    ],
)
def test_the_launcher_refuses_wrong_arguments(device, arguments, complaint):
    y, x = device.xp.zeros(16, np.float16), device.xp.zeros(16, FLOAT32)
    with pytest.raises(TypeError, match=complaint):
        kernel("precision", "narrow", y.dtype).over(8, *arguments(y, x))
