"""examples/transformer.py, against the library and on its own."""

import ast
import re
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from minitransformer.course import pretend
from minitransformer.nn import Batch
from tests.toys import sentences, toy_model

SOURCE = (Path(__file__).parents[1] / "examples" / "transformer.py").read_text(encoding="utf-8")


def load(source=SOURCE):
    names = {"__name__": "transformer"}
    exec(source, names)
    return SimpleNamespace(**names)


def padded(rows):
    return np.array([row + [-1] * (max(map(len, rows)) - len(row)) for row in rows])


def test_it_is_400_lines_on_numpy_alone():
    assert len(SOURCE.splitlines()) <= 400
    nodes = list(ast.walk(ast.parse(SOURCE)))
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"numpy"}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_its_loss_and_gradients_are_the_librarys(dtype, tolerance, rng):
    model, _, _ = toy_model(dtype)
    sources, targets = sentences(rng, 5, 1, 7, 3), sentences(rng, 2, 6, 4, 1)
    want = model.loss(Batch.of(sources, targets), smoothing=0.1) / 13
    want.backward()

    weights = {name: weight.data for name, weight in model.parameters().items()}
    page = load().Transformer(weights, model.config.heads)
    loss = page.loss(padded(sources), padded(targets), 0.1)
    loss.backward()
    assert abs(loss.data - want.data) < tolerance
    for name, weight in model.parameters().items():
        assert page.weights[name].grad.dtype == dtype, name
        assert abs(page.weights[name].grad - weight.grad).max() < tolerance, name


def test_one_changed_line_keeps_every_array_on_the_gpu():
    def briefly_trained(page):
        pairs = page.sentence_pairs(20, seed=0)
        vocabulary = page.Vocabulary(pairs)
        model = page.Transformer(page.initial_weights(len(vocabulary.words), 8, 6, 1, seed=0), 2)
        losses = page.train(model, vocabulary.batches(pairs, 4, 3, seed=0), 10, 0.1)
        return model.table.data, losses, page.greedy(model, vocabulary.encode(dict(pairs)), 4)

    def default_rng(seed):  # CuPy's generator draws on the GPU
        host = np.random.default_rng(seed)
        draws = ("standard_normal", "uniform")
        return SimpleNamespace(**{n: partial(pretend.launch, n, getattr(host, n)) for n in draws})

    with pretend.pretend_gpu() as cupy:
        cupy.random = SimpleNamespace(default_rng=default_rng)
        table, *results = briefly_trained(load(SOURCE.replace("import numpy", "import cupy")))
    assert isinstance(table, pretend.GpuArray)
    assert results == list(briefly_trained(load())[1:])


def test_its_german_agrees_and_is_reordered():
    pairs = dict(load().sentence_pairs(20_500, seed=0))
    assert len(pairs) == 20_500  # no held-out sentence is also trained on
    for english, german in [
        ("today a big dog has seen .*", "heute hat ein großer Hund .* gesehen"),
        ("the .* will call a young cook", "d.* wird einen jungen Koch rufen"),
        ("a small child finds .*", "ein kleines Kind findet .*"),
    ]:
        found = [pairs[source] for source in pairs if re.fullmatch(english, source)]
        assert found
        assert all(re.fullmatch(german, target) for target in found)


@pytest.mark.long
def test_it_learns_to_translate_95_in_100_new_sentences(capsys):
    load().main()
    right, total = re.search(r"(\d+) of (\d+) held-out", capsys.readouterr().out).groups()
    print(f"{right} of {total}")
    assert int(right) >= 0.95 * int(total)
