"""A model made wholly of a learner's solutions learns, and it is really their code that runs."""

import json
import re
import subprocess
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pytest

from minitransformer import Translator, pieces
from minitransformer.autograd import Backward, Tensor
from minitransformer.backend import Array
from minitransformer.course.catalog import entries
from minitransformer.course.checking import answers
from minitransformer.course.folders import workspace
from minitransformer.course.solutions import solution_source
from minitransformer.data.batches import Pairs
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.settings import Settings
from minitransformer.training import tasks
from minitransformer.training.step import Stepper
from tests.toys import COMMAND, IDS_ONLY, SIZES, quick_run, sentences

SUPPLIED = {name: entry for entry in entries() for name in entry.load().pieces}
# The early chapters' models need these, and the Transformer does not.
UNUSED = {"subtract", "power", "reduce_sum", "exp", "log", "tanh", "sigmoid"}
# Nor does a translator's run need these. tests/language holds that a language model's runs them.
UNUSED |= {"causal_stack", "cut_windows", "bits_per_byte", "slide_context"}
UNUSED |= {"tempered_softmax", "keep_top_k", "keep_top_p"}
# Only --teacher, consistency, --draft, 8-bit weights and chat run these, as their own tests show.
UNUSED |= {"distillation_loss", "two_pass_loss", "quantize_rows", "dequantize_rows"}
UNUSED |= {"draft_tokens", "keep_probability", "residual_distribution", "verify_draft"}
UNUSED |= {name for name, entry in SUPPLIED.items() if entry.chapter == 22}
SEARCH = {"greedy_search", "beam_search", "length_penalty", "best_continuations", "can_still_win"}
SEARCH |= {"extend_cache", "reorder_cache"}
LOOP = {"token_batches", "learning_rate", "average_weights"}

SMALL = {"layers": 1, "d_model": 48, "d_ff": 64, "heads": 4, "dropout": 0.01, "batch_tokens": 384}
SMALL |= {"mixed_signs": "true", "branch_gain": 0.3, "warmup": 60, "rate_scale": 0.6}
SMALL |= {"validate_every": 1000, "save_every": 390, "average": 2, "beam": 2, "threads": 1}
SMALL |= {"max_length": 24, "clip": 5}


@pytest.mark.long
def test_a_full_set_of_solutions_learns_the_phrasebook(tmp_path):
    workspace.init(tmp_path)
    for entry in entries():
        source = solution_source(entry.load())
        (tmp_path / "exercises" / entry.file).write_text(source, encoding="utf-8")
    flags = ["--use", "exercises", "--out", "run", "--steps", "400", "--device", "cpu"]
    flags += ["--data", "phrasebook-1"]  # whose fewer words suit so small a model
    flags += [f"--set={key}={value}" for key, value in SMALL.items()]
    done = subprocess.run(
        [*COMMAND, "train", *flags], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert "Warning: your" not in done.stderr
    assert "Not started" not in done.stderr

    ran = done.stderr.partition("Your code that ran (calls):")[2]
    assert set(re.findall(r"(\w+)\s+\([1-9][\d,]*\)", ran)) == SUPPLIED.keys() - UNUSED
    last = json.loads((tmp_path / "run" / "metrics.jsonl").read_bytes().splitlines()[-1])
    assert last["val_loss"] < 2, done.stderr
    assert float(re.search(r"^BLEU ([\d.]+)", done.stdout, re.MULTILINE)[1]) > 20, done.stdout


@cache
def solved_file(entry):
    return answers.execute(solution_source(entry.load()), entry.file)


def solution(name):
    return solved_file(SUPPLIED[name])[name]


def spoiled(value):
    """The same type, shape and dtype, with other values: a silent bug, and not a crash."""
    if isinstance(value, Tensor):
        return value * 0.5 + 0.25
    if isinstance(value, dict):
        return {name: spoiled(item) for name, item in value.items()}
    if isinstance(value, tuple):  # an op's output and backward
        return spoiled(value[0]), value[1]
    if isinstance(value, float):
        return value / 2
    return ~value if value.dtype == bool else (0.25 - value / 2).astype(value.dtype)


def later_half(order):
    """The walk then never reaches the half of the graph that is nearest to the inputs."""
    return order[len(order) // 2 :]


BUGS = {
    "topological_order": lambda f, root: later_half(f(root)),
    "backpropagate": lambda f, root, gradient: f(root, -gradient),
    "named_parameters": lambda f, module: dict(list(f(module).items())[1:]),
    "adam_update": lambda f, *arrays, rate, **rest: f(*arrays, rate=rate / 2, **rest),
    "accumulate_gradients": lambda f, model, parts, *rest: f(model, list(parts)[:1], *rest),
    "shift_right": lambda f, labels, starts: f(f(labels, starts), starts),
    "pack_layout": lambda f, lengths: (*(a := f(lengths))[:2], 0 * a[2], *a[3:]),
    "token_batches": lambda f, lengths, budget: f(lengths, budget // 2),
    "length_penalty": lambda f, length, alpha: f(length, -10),
    "can_still_win": lambda f, *arguments: f(*arguments) & False,
    "best_continuations": lambda f, logits, *rest: f(-logits, *rest),
    "greedy_search": lambda f, decoder, limits: f(decoder, limits // 4),
    "beam_search": lambda f, decoder, limits, *rest: f(decoder, limits // 4, *rest),
}
SETTINGS = Settings(
    **SIZES | {"max_length": 8}, clip=0.1, mixed_signs=True, micro_tokens=12, threads=1
)
SOURCES, TARGETS = (sentences(np.random.default_rng(n), 3 + n, 5, 4, 6 - n) for n in (0, 1))


def stepped(own):
    table = CPU.table(own)
    with pieces.using(table):
        model = Transformer(SETTINGS.model)
        loss = Stepper(model, SETTINGS, 0, CPU, table)(Pairs(SOURCES, TARGETS), 1, 0.01)
    return float(loss), [weight.data.tolist() for weight in model.parameters().values()]


def searched(own):
    translator = Translator(Transformer(SETTINGS.model), IDS_ONLY, SETTINGS, CPU, CPU.table(own))
    return [translator.search(SOURCES, beam=beam, alpha=2) for beam in (1, 4)]


def assert_it_matters(run, name, bug):
    """Alone among the tuned kernels, which might bypass it, and then among all the solutions."""
    for others in ({}, {other: solution(other) for other in SUPPLIED}):
        right = run(others | {name: solution(name)})
        # In its file as well, where the pieces call each other by their plain names.
        with patch.dict(solved_file(SUPPLIED[name]), {name: partial(bug, solution(name))}):
            changed = run(others | {name: solution(name)}) != right
        assert changed


def test_a_run_repeats_exactly_so_that_a_change_means_something():
    for own in ({}, {name: solution(name) for name in SUPPLIED}):
        assert (stepped(own), searched(own)) == (stepped(own), searched(own))


@pytest.mark.parametrize("name", sorted(SUPPLIED.keys() - UNUSED))
@pytest.mark.long
def test_breaking_one_piece_changes_the_run(name, counting, tmp_path, no_curves, monkeypatch):
    monkeypatch.setattr(tasks.Translation, "merits", lambda self: [])  # so the average is kept

    def trained(own):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        quick_run(counting, folder, 2, {"save_every": 1, "average": 2}, own=own)
        weights = Translator.load(folder, device="cpu").model.parameters().values()
        return [weight.data.tolist() for weight in weights]

    run = trained if name in LOOP else searched if name in SEARCH else stepped
    assert_it_matters(run, name, BUGS.get(name, lambda f, *a, **k: spoiled(f(*a, **k))))


def is_op(name):
    return pieces.REFERENCES[name].__annotations__["return"] == tuple[Array, Backward]


# cross_entropy uses log_softmax's output alone, and has a backward of its own.
@pytest.mark.parametrize("name", sorted(filter(is_op, SUPPLIED.keys() - UNUSED - {"log_softmax"})))
def test_breaking_only_an_ops_backward_changes_the_run(name):
    def bug(rule, *arguments, **constants):
        y, backward = rule(*arguments, **constants)
        return y, lambda dy: tuple(map(spoiled, backward(dy)))

    assert_it_matters(stepped, name, bug)
