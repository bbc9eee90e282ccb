"""Reading treebanks, and the way from a tree to tokens and back."""

import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.data.corpora import open_corpus
from minitransformer.data.tokenizer import UNKNOWN
from minitransformer.experiments.parsing import Tree, draw_tree, read_trees
from minitransformer.experiments.parsing.moves import Move, from_moves, to_moves
from minitransformer.experiments.parsing.pairs import LANGS, write_pairs
from minitransformer.experiments.parsing.treebank import open_treebank
from minitransformer.experiments.parsing.trees import cleaned, right_branching
from minitransformer.experiments.parsing.vocabulary import (
    choose_tokens,
    token_for,
    token_ids,
    whole_token_vocabulary,
)
from minitransformer.experiments.parsing.words import split_words
from minitransformer.messages import UserError
from minitransformer.runs.settings import Settings

RAW = (
    "( (S (NP-SBJ-1 (NNS Genes)) (VP (VBD were) (VP=2 (VBN lost) (NP (NP (-NONE- *-1))) "
    "(PRN (-LRB- -LRB-) (NN n\u200a1) (-RRB- -RRB-)))) (. .)) )"
)
CLEAN = (
    "(TOP (S (NP (NNS Genes)) (VP (VBD were) (VP (VBN lost) "
    "(PRN (-LRB- -LRB-) (NN n\u200a1) (-RRB- -RRB-)))) (. .)))"
)
leaves = st.builds(Tree, st.just("NN"), word=st.sampled_from(["a", "NP", "-LRB-", "é"]))


def phrases(children):
    return st.builds(
        Tree, st.sampled_from(["S", "NP", "VP"]), st.lists(children, min_size=1, max_size=3)
    )


trees = st.recursive(leaves, phrases, max_leaves=12).map(cleaned)


@pytest.mark.parametrize(
    "text",
    [
        f"{RAW}\n{RAW}",
        f"\ufeff{RAW}\r\n\r\n{RAW}\r\n\r\n",
        f"{RAW}{RAW}\n",
        2 * RAW.replace(" (", "\n\t  ("),
        2 * RAW.replace(" (", "\n\xa0\xa0("),
        2 * RAW.replace(" (", "("),
        2 * RAW.replace("(", "( ").replace(")", " )"),
        f"(ROOT{RAW[1:]}\n{RAW[1:-1]}",
        f"{CLEAN}\n(TOP {RAW})",
    ],
)
@pytest.mark.parametrize("name", ["a.mrg", "a.trees.gz"])
def test_every_layout_gives_the_same_clean_trees(tmp_path, name, text):
    content = gzip.compress(text.encode()) if name.endswith(".gz") else text.encode()
    (tmp_path / name).write_bytes(content)
    assert list(map(str, read_trees(tmp_path / name))) == [CLEAN, CLEAN]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("(S (NN a)", "line 2: the tree that begins here lacks 1 closing"),
        ("(S (NN a)))", r"line 2: '\)' closes no bracket"),
        ("A plain sentence.", "line 2: 'A' is outside any tree"),
        ("(NP the old dog)", "line 2: 'old' needs a bracket"),
        ("(NP the (NN dog))", "line 2: 'the' needs a bracket"),
        ("(NP (DT the) dog)", "line 2: 'dog' needs a bracket"),
    ],
)
def test_a_broken_tree_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "a").write_text(f"(S (NN a))\n{line}\n(S (NN a))\n", encoding="utf-8")
    with pytest.raises(UserError, match=message):
        read_trees(tmp_path / "a")


def test_a_tree_without_words_is_left_out_with_a_note(tmp_path, capsys):
    (tmp_path / "a").write_text("( (S (-NONE- *)))\n(())\n(S (NN a))", encoding="utf-8")
    assert read_trees(tmp_path / "a") == [Tree.of("(TOP (S (NN a)))")]
    assert "left out 2 tree(s)" in capsys.readouterr().err


def test_moves_name_the_phrase_that_goes_on():
    tree = Tree.of("(S (NP (NP (X a) (X b)) (PP (X c) (NP (X d))) (X e)) (VP (X f)) (X g))")
    assert " ".join(map(str, to_moves(cleaned(tree)))) == (
        "(TOP)(S(NP(NP (NP) (NP-2)(PP (PP)(NP (NP-2) (S)(VP (S)"
    )
    with pytest.raises(ValueError, match=r"\(NP\) cannot follow"):
        from_moves([Move.of("(NP)")], tree.leaves()[:1])


@given(trees)
def test_a_tree_survives_as_text_and_as_one_token_a_word(tree):
    assert Tree.of(str(tree)).spans() == tree.spans()
    tokens = list(map(str, to_moves(tree)))
    assert len(tokens) == len(tree.words())
    assert from_moves(list(map(Move.of, tokens)), tree.leaves()) == tree


def test_no_tree_is_too_deep():
    tree = right_branching([Tree("X", word="w")] * 1500)
    assert tree.spans()[:2] == [("S", 1498, 1500), ("S", 1497, 1500)]
    assert from_moves(to_moves(cleaned(Tree.of(str(tree)))), tree.leaves()) == tree


def test_all_of_crafts_dev_trees_survive(real_data):
    dev = open_treebank(str(real_data("craft"))).trees("dev")
    assert len(dev) == 2780
    assert all(from_moves(to_moves(tree), tree.leaves()) == tree for tree in dev[::10])


def test_a_rare_word_becomes_what_it_looks_like():
    common = ["the"] * 9 + ["The"] * 2 + [f"word{n}" for n in range(27)] * 2
    known = choose_tokens([*common, "binding", "folding"], 32)
    assert len(known) <= 32
    found = [token_for(word, known) for word in ["The", "word3", "cloning", "xx", "¶"]]
    assert found == ["the", "word3", ")a-ing", ")a", ")"]


def test_any_word_is_exactly_one_token_for_the_trainer(tmp_path, capsys):
    words = ["a", "<unk>", "</s>", "a▁b", "▅", "n\u200a1", "\u200b", "ﬁ", "x" * 5000, "\ufeffb"]
    tree = right_branching([Tree("X", word=word) for word in words])
    long = right_branching(tree.leaves() * 2)
    write_pairs(tmp_path, [tree, long], [tree], Settings(max_length=11))
    assert "1 trees of more than 10 words" in capsys.readouterr().err
    corpus = open_corpus(tmp_path, LANGS)
    tokenizer, [pair] = whole_token_vocabulary(corpus), corpus.pairs("train")
    ids, (source, target) = token_ids(tokenizer), tokenizer.encode(pair)
    assert source == [ids[token_for(word, ids)] for word in words]
    assert target == [ids[str(move)] for move in to_moves(tree)]
    assert UNKNOWN not in source + target


def test_typed_text_is_split_as_a_treebank_is():
    line = "It isn’t (e.g. 3.5%) John's well-known dog."
    assert " ".join(split_words(line)) == "It is n't ( e . g . 3.5 % ) John 's well-known dog ."
    assert split_words("e.g. well-known", {"-", "e.g."}) == ["e.g.", "well", "-", "known"]


@given(st.text("ab1 .,'n-t(é"))
def test_splitting_loses_no_character(line):
    assert "".join(split_words(line)) == line.replace(" ", "")


def write(path, word):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"( (S\n  (NN {word})))\n", encoding="utf-8")


def first_words(folder):
    treebank = open_treebank(str(folder))
    return [[t.words()[0] for t in treebank.trees(split)] for split in ("train", "dev", "test")]


def test_three_files_are_a_treebank(tmp_path):
    for name in ("Train.txt", "val.mrg"):
        write(tmp_path / name, name[0])
    with pytest.raises(UserError, match=r"no file named like test\.trees"):
        first_words(tmp_path)
    write(tmp_path / "test", "t")
    assert first_words(tmp_path) == [["T"], ["v"], ["t"]]
    write(tmp_path / "dev.trees", "d")
    with pytest.raises(UserError, match="move one of them away"):
        first_words(tmp_path)


def test_the_wsj_is_split_by_section(tmp_path):
    for section in range(25):
        write(tmp_path / f"parsed/mrg/wsj/{section:02}/wsj_{section:02}01.mrg", section)
    assert first_words(tmp_path) == [list(map(str, range(2, 22))), ["22"], ["23"]]
    (tmp_path / "parsed/mrg/wsj/07/wsj_0701.mrg").unlink()
    with pytest.raises(UserError, match=r"lacks the WSJ's section\(s\) 7\."):
        first_words(tmp_path)


def test_crafts_repository_is_split_by_its_lists(tmp_path, monkeypatch):
    (tmp_path / "articles/ids").mkdir(parents=True)
    for split, names in {"train": "3\n1\n", "dev": "2\n", "test": "4\n"}.items():
        (tmp_path / f"articles/ids/craft-ids-{split}.txt").write_text(names, encoding="utf-8")
    for name in "1234":
        write(tmp_path / f"structural-annotation/treebank/penn/{name}.tree", name)
    assert first_words(tmp_path) == [["3", "1"], ["2"], ["4"]]
    monkeypatch.delenv("MINITRANSFORMER_DATA", raising=False)
    with pytest.raises(UserError, match="git clone"):
        open_treebank("craft")


def test_a_drawing_has_words_in_order_under_their_phrases_and_as_text():
    figure = draw_tree(Tree.of(r"(TOP (S (NP (XX $\x$) (NN b)) (XX c)))"))
    figure.savefig(io.BytesIO(), format="png")
    at = {text.get_text(): text.get_position() for text in figure.axes[0].texts}
    assert at.keys() == {"S", "NP", "NN", r"$\x$", "b", "c"}
    assert at[r"$\x$"][0] < at["NP"][0] < at["b"][0] < at["c"][0]
    assert at["b"][1] < at["NN"][1] < at["NP"][1] < at["S"][1]
