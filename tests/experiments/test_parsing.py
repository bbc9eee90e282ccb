"""Constrained search, and the experiment at its quick size."""

import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from minitransformer import pieces
from minitransformer.backend import to_host
from minitransformer.course.pretend import pretend_gpu
from minitransformer.data.tokenizer import END
from minitransformer.experiments import recorded, run
from minitransformer.experiments.parsing import Parser, Tree, read_trees, score
from minitransformer.experiments.parsing.constraints import Moves, TreeDecoder
from minitransformer.experiments.parsing.measuring import RECIPES
from minitransformer.experiments.parsing.moves import Move, from_moves
from minitransformer.experiments.parsing.report import counted
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError
from minitransformer.nn import Transformer
from minitransformer.nn.layout import START
from minitransformer.runs.presets import PRESETS
from minitransformer.search import beam_search
from tests.cli.conftest import cli  # noqa: F401

IDS = {"dog": 2, "(TOP)(S": 3, "(S)(NP": 4, ")a": 5, "(NP)(NP": 6, "(NP-2)": 7, "(S)": 8}
LEAF = Tree("XX", word="w")


class Bigrams:
    """Scores by position and last token, with the most for END and for a word."""

    def __init__(self, seed, xp=np):
        self.logits = np.random.default_rng(seed).normal(0, 2, (8, 10, 9)).astype(np.float32)
        self.logits[:, :, [END, 2]] += 5
        self.position, self.xp = -1, xp

    def step(self, tokens):
        self.position += 1
        return self.xp.asarray(self.logits[self.position, tokens])

    def select(self, sentences, parents):
        pass


def is_tree(tokens):
    try:
        return bool(from_moves(list(map(Move.of, tokens)), [LEAF] * len(tokens)))
    except ValueError:
        return False


def best_of_all(logits, words):
    """Each choice is a softmax over the moves that keep the output a tree."""
    moves = [token for token in IDS if Move.of(token)]

    def log_probability(tokens):
        total = 0
        for place, token in enumerate(tokens):
            row = logits[place, IDS[tokens[place - 1]] if place else START]
            others = [IDS[move] for move in moves if is_tree([*tokens[:place], move])]
            total += row[IDS[token]] - np.logaddexp.reduce(row[others])
        return total

    return list(max(filter(is_tree, product(moves, repeat=words)), key=log_probability))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("beam", [1, 3, 64])
def test_every_output_is_a_tree_and_a_wide_beam_finds_the_best(table, seed, beam):
    words, moves, model = np.array([4, 1, 3]), Moves(IDS), Bigrams(seed)
    outputs = beam_search(TreeDecoder(model, moves, words), words + 1, beam, 0.3)
    found = [[str(moves[token]) for token in output] for output in outputs]
    assert list(map(len, found)) == [4, 1, 3]
    assert all(map(is_tree, found))
    if beam == 64:
        assert found == [best_of_all(model.logits, count) for count in words]


def test_the_constraints_keep_cupys_rules():
    tokens, words = np.array([[START]]), np.array([2])
    with pretend_gpu() as xp:
        logits = to_host(TreeDecoder(Bigrams(0, xp), Moves(IDS), words).step(tokens))
    assert logits.dtype == np.float32
    np.testing.assert_array_equal(logits, TreeDecoder(Bigrams(0), Moves(IDS), words).step(tokens))


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsing")
    return folder, run("parsing", out=folder, device="cpu")


def test_the_quick_parser_learns_and_its_files_give_its_score(quick):
    folder, results = quick
    counts, baseline = (counted(results.rows[key])[0] for key in ("test", "right-branching"))
    assert counts.valid == 500
    assert counts.f1 > 70 > 30 > baseline.f1
    gold, found = (read_trees(folder / f"trees/{name}.trees") for name in ("gold-test", "test"))
    assert score(gold, found) == counts
    assert "phrasebook (generated)" in results.table()
    assert "not comparable" in results.table()


def test_the_parser_never_sees_a_tag(quick):
    parser, gold = Parser.load(quick[0], device="cpu"), quick[0] / "trees/gold-test.trees"
    trees = read_trees(gold)[:20]
    tagged = parser.parse_leaves([tree.leaves() for tree in trees])
    plain = parser.parse([tree.words() for tree in trees])
    assert [tree.spans() for tree in plain] == [tree.spans() for tree in tagged]
    weights = parser.attention(plain[0])
    assert weights.shape == (1, 4, len(trees[0].words()) + 1, len(trees[0].words()) + 1)


def test_even_an_untrained_model_gives_a_tree_at_any_length(quick):
    trained = Parser.load(quick[0], device="cpu").translator
    parser = Parser(replace(trained, model=Transformer(trained.settings.model)))
    sentences = [["dog"] * 300, [], ["Qx7", "▁", "</s>"], ["?"]]
    assert [tree.words() for tree in parser.parse(sentences)] == sentences
    with pytest.raises(UserError, match="Sentence 1 has 4,096 words"):
        parser.parse([["dog"] * 4096])
    with pytest.raises(TypeError, match="lists of words"):
        parser.parse(["a dog"])


def test_a_parser_can_run_on_other_pieces(quick):
    calls = []

    def length_penalty(length, alpha):
        calls.append(length)
        return pieces.REFERENCES["length_penalty"](length, alpha)

    Parser.load(quick[0], device="cpu", own={"length_penalty": length_penalty}).parse([["dog"]])
    assert calls


def test_the_parse_command_answers_line_for_line(quick, cli, tmp_path):  # noqa: F811
    typed = b"The dog sleeps.\r\n\r\nA cat (ours) eats!"
    code, out, _ = cli("experiment", "parse", quick[0], "--draw", "trees", stdin=typed)
    first, blank, last = out.splitlines()
    assert (code, blank) == (0, "")
    assert ("NP", 0, 2) in Tree.of(first).spans()
    assert Tree.of(last).words() == ["A", "cat", "-LRB-", "ours", "-RRB-", "eats", "!"]
    assert sorted(path.name for path in (tmp_path / "trees").iterdir()) == ["1.png", "3.png"]
    again = cli("experiment", "parse", quick[0], "--draw", "trees", stdin=typed)
    assert again.code == 1 and "already holds 1.png" in again.err
    with pytest.raises(UserError, match="holds a 'parser' model"):
        Translator.load(quick[0] / "runs/parser")


def test_the_papers_size_runs_on_a_wsj_folder(tmp_path, monkeypatch, no_curves):
    paper = {"layers": 4, "d_model": 1024, "vocab_size": 16_000, "beam": 21, "alpha": 0.3}
    assert RECIPES["paper"] == ("parser", {})
    assert PRESETS["parser"] == PRESETS["base"].changed(paper)
    with pytest.raises(UserError, match="Give --data"):
        run("parsing", size="paper", out=tmp_path / "out", device="cpu")

    (tmp_path / "wsj").mkdir()
    for section in range(25):
        tree = f"( (S (NP-SBJ (CD {section}))\n (VP (VBD rose))))"
        tree += "( (S (NP (NNS Prices)) (VP (VBD fell)) (. .)))" * (section == 2)
        tree += "( (S (NP (NNS PRICES)) (VP (VBD fell))))" * (section == 23)
        (tmp_path / f"wsj/wsj_{section:02}01.mrg").write_text(tree, encoding="utf-8")
    shrunk = {"layers": 1, "d_model": 8, "d_ff": 8, "steps": 2, "threads": 1}
    monkeypatch.setitem(RECIPES, "paper", ("parser", shrunk))
    place = {"data": tmp_path / "wsj", "out": tmp_path / "out"}
    results = run("parsing", size="paper", only="test", device="cpu", **place)
    assert (results.rows["training"]["trees"], results.rows["test"]["beam"]) == (21, 21)
    [tree] = read_trees(tmp_path / "out/trees/test.trees")
    assert tree.words() == ["23", "rose"]
    assert "Not scored: 1 test sentence(s) that also occur in training" in results.table()

    # An earlier release's measurement, which counted that sentence, is made again.
    stored = tmp_path / "out/measured/test.json"
    stored.write_bytes(stored.read_bytes().replace(b'"also_in_training": 1,', b""))
    assert run("parsing", size="paper", only="test", device="cpu", **place).rows == results.rows


@pytest.mark.parametrize("keys", [[], ["right-branching", "training"]])
def test_the_table_and_figure_cope_with_missing_rows(quick, keys):
    partial = replace(quick[1], rows={key: quick[1].rows[key] for key in keys})
    assert "Transformer" not in partial.table()
    assert ("Right-branching" in partial.table()) == bool(keys)
    partial.figure().savefig(io.BytesIO(), format="png", dpi=20)


def test_the_recorded_run_scored_every_test_sentence_that_it_had_not_seen():
    rows = recorded("parsing").rows
    for key in ("test", "greedy", "right-branching"):
        counts, _ = counted(rows[key])
        assert (counts.sentences + rows["test"]["also_in_training"], counts.errors) == (9099, 0)
