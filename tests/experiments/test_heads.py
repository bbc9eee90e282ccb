"""The measurements, on random weights and against slower ways to the same figure."""

from itertools import permutations

import numpy as np
import pytest

from minitransformer import Translator, UserError, attention_maps, pieces
from minitransformer.autograd import Tensor
from minitransformer.data.phrasebook import Example
from minitransformer.data.phrasebook.grammar import Grammar
from minitransformer.experiments.heads import circuits, without
from minitransformer.experiments.heads.algebra import measure_algebra
from minitransformer.experiments.heads.matrices import directions
from minitransformer.experiments.heads.naming import all_heads
from minitransformer.experiments.heads.patterns import Tally, measure_patterns
from minitransformer.experiments.heads.removal import groups_of_heads, mean_outputs
from minitransformer.experiments.heads.tracing import Sample, visits
from minitransformer.experiments.heads.truth import grammatical_jobs, words_of_tokens
from minitransformer.nn.attention import attention
from minitransformer.runs.storage import read_arrays
from tests.inference.random_runs import small_tokenizer, write_run

PAIRS = [("A dog runs.", "Zwei Hunde spielen."), ("People", "Kinder laufen durch den Park.")]
EXAMPLE = Example(
    "He tidies the room.",
    "Er räumt das Zimmer auf.",
    ("He", "tidies", "the", "room", "."),
    ("Er", "räumt", "das", "Zimmer", "auf", "."),
    ((0, 0), (1, 1), (1, 4), (2, 2), (3, 3), (4, 5)),
    "(S (NP (PRP He)) (VP (VBZ tidies) (NP (DT the) (NN room))) (. .))",
)


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    folder = write_run(tmp_path_factory.mktemp("heads") / "run", d_k=5, d_v=7)
    return Translator.load(folder, device="cpu")


def batch_of(translator, pairs=PAIRS):
    return next(Sample.of(translator, pairs).batches(translator))


def test_the_truth_follows_subwords_and_the_decoders_shift():
    source = ["▁He", "▁tid", "ies", "▁the", "▁room", ".", "</s>"]
    target = ["▁Er", "▁räumt", "▁das", "▁Zim", "mer", "▁auf", ".", "</s>"]
    prefix = ["<start>", *target[:-1]]
    sides = {"encoder": (source, source), "decoder": (target, prefix), "cross": (target, source)}
    found = {
        (kind, job): " ".join(
            f"{sides[kind][0][q]}>{sides[kind][1][k]}".replace("▁", "")
            for q, k in np.argwhere(wanted)
        )
        for (kind, job), wanted in grammatical_jobs(EXAMPLE, source, target).items()
    }
    assert found == {
        ("encoder", "phrase"): "the>room room>the",
        ("decoder", "phrase"): "Zim>das mer>das",
        ("cross", "phrase"): "das>room Zim>the mer>the",
        ("cross", "aligned"): "Er>He räumt>tid räumt>ies das>the Zim>room mer>room "
        "auf>tid auf>ies .>.",
        ("cross", "behind"): "räumt>He das>tid das>ies Zim>the mer>room auf>room "
        ".>tid .>ies </s>>.",
    }


def test_pieces_and_bytes_are_dealt_to_the_words_they_spell():
    grammar, tokenizer, seen = Grammar(0), small_tokenizer(), set()
    for example in (grammar.sentence() for _ in range(60)):
        [ids] = tokenizer.encode([example.german])
        tokens = [*tokenizer.pieces(ids), "</s>"]
        owners = words_of_tokens(tokens, example.german_words)
        spelled = [np.array(ids)[owners[:-1] == n] for n in range(len(example.german_words))]
        assert tuple(tokenizer.decode(spelled)) == example.german_words
        assert owners[-1] == -1
        seen |= set(tokens)
    assert {"▁", "<0xC3>"} <= seen
    with pytest.raises(ValueError, match="do not spell"):
        words_of_tokens(["▁a", "</s>"], ["a", "dog"])


def tally_of(patterns, wanted, causal=False):
    tally = Tally(causal)
    for pair in zip(patterns, wanted, strict=True):
        tally.add(*pair)
    return tally


def test_shuffled_is_the_mean_over_every_deal_among_equal_lengths(rng):
    shapes = [(3, 4)] * 3 + [(2, 4)] * 2
    patterns = [rng.dirichlet(np.ones(k), (2, q)) for q, k in shapes]
    wanted = [rng.random(shape) < 0.3 for shape in shapes]
    shares = [
        tally_of([*first, *second], wanted).share
        for first in permutations(patterns[:3])
        for second in permutations(patterns[3:])
    ]
    np.testing.assert_allclose(tally_of(patterns, wanted).shuffled, np.mean(shares, axis=0))


@pytest.mark.parametrize("causal", [False, True])
def test_an_even_head_scores_chance_and_a_perfect_one_scores_1(rng, causal):
    wanted = [np.tril(rng.random((n, n)) < 0.3) for n in (3, 5, 5, 8)]
    allowed = [np.tri(len(each)) if causal else np.ones(each.shape) for each in wanted]
    even = tally_of([each / each.sum(axis=1)[:, None] for each in allowed], wanted, causal)
    assert even.share == pytest.approx(even.even)
    assert even.shuffled == pytest.approx(even.even)
    perfect = [each / np.maximum(1, each.sum(axis=1))[:, None] for each in wanted]
    assert tally_of(perfect, wanted, causal).share == pytest.approx(1)


def test_shares_in_a_padded_batch_are_those_of_each_sentences_own_maps(translator):
    row = measure_patterns(translator, Sample.of(translator, PAIRS))
    maps = [attention_maps(translator, *pair) for pair in PAIRS]
    picks = {
        ("encoder", "next"): lambda m: np.diagonal(m.encoder[1, 2], 1),
        ("decoder", "previous"): lambda m: np.diagonal(m.decoder[1, 2], -1),
        ("cross", "end"): lambda m: m.cross[1, 2, :, -1],
    }
    for (kind, job), pick in picks.items():
        weights = np.concatenate([pick(each) for each in maps])
        assert row[kind][job]["queries"] == len(weights)
        assert row[kind][job]["share"][f"{kind} 1.2"] == pytest.approx(weights.mean(), abs=1e-4)
    assert "aligned" not in row["cross"]


def test_qk_and_ov_rebuild_every_attention(translator):
    model, maps = translator.model, attention_maps(translator, *PAIRS[0])
    for (kind, layer), visit in visits(model, batch_of(translator, PAIRS[:1])).items():
        x, memory, total = visit.x.data, visit.memory.data, visit.sublayer.output.bias.data
        for number, weights in enumerate(getattr(maps, kind)[layer]):
            head = circuits(model, (kind, layer, number))
            pattern = head.pattern(x, memory, causal=kind == "decoder")
            np.testing.assert_allclose(pattern, weights, atol=1e-4)
            assert (np.linalg.matrix_rank(head.qk), np.linalg.matrix_rank(head.ov)) == (5, 7)
            total = total + head.output(pattern, memory)
        np.testing.assert_allclose(total, visit.sublayer(*visit[1:]).data, atol=1e-4)


def test_directions_count_squared_singular_values():
    assert directions(np.diag([4, 1, 0])) == 1
    assert directions(np.diag([2, 1, 0])) == 2


def test_a_head_is_linear_only_while_frozen_and_its_matrices_are_saved(translator, tmp_path):
    path = tmp_path / "circuits" / "model.safetensors"
    row = measure_algebra(translator, Sample.of(translator, PAIRS), path)
    assert len(row) == 18
    assert all(head["bend_frozen"] < 1e-5 < 0.05 < head["bend_free"] for head in row.values())
    wanted = circuits(translator.model, ("cross", 1, 2)).ov
    np.testing.assert_allclose(read_arrays(path)[0]["cross.1.2.ov"], wanted, atol=1e-6)


@pytest.mark.parametrize("to_mean", [False, True])
def test_removal_in_the_weights_equals_overwriting_the_heads_output(translator, table, to_mean):
    model, batch = translator.model, batch_of(translator)

    def overwriting(layer, x, memory, scope):
        q, k, v = layer.query(x), layer.key(memory), layer.value(memory)
        heads = attention(q, k, v, scope=scope, heads=3).data.reshape(-1, 3, 7).copy()
        if layer is model.decoder[1].cross_attention:
            heads[:, [0, 2]] = heads[:, [0, 2]].mean(axis=0) if to_mean else 0
        return layer.output(Tensor(heads.reshape(-1, 21)))

    before = model.logits(batch).data
    with pieces.using({"multi_head_attention": overwriting}):
        wanted = model.logits(batch).data
    means = mean_outputs(translator, Sample.of(translator, PAIRS)) if to_mean else None
    maimed = without(translator, [("cross", 1, 0), ("cross", 1, 2)], means)
    np.testing.assert_allclose(maimed.model.logits(batch).data, wanted, atol=1e-4)
    assert abs(wanted - before).max() > 0.01
    np.testing.assert_array_equal(model.logits(batch).data, before)


def test_without_cross_attention_the_search_is_deaf_to_the_source(translator):
    deaf = without(translator, groups_of_heads(translator.model)["cross"])
    first, second = (output[:10] for output in deaf.search([[5, 6, 1], [300, 1]], beam=1))
    assert first == second
    assert len(all_heads(translator.model)) == 18


@pytest.mark.parametrize("head", [("cross", 0, 3), ("cross", 2, 0), ("self", 0, 0)], ids=str)
def test_a_head_that_is_not_there_is_refused(translator, head):
    with pytest.raises(UserError, match="There is no head"):
        without(translator, [head])
    with pytest.raises(UserError, match="There is no head"):
        circuits(translator.model, head)
