"""N-best lists, sampling, pairs' scores and sentence splitting, through the Translator."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from minitransformer import Sampling, Translator, UserError, pieces
from minitransformer.data.tokenizer import END
from minitransformer.inference.scored import Translation, best_combinations
from minitransformer.nn import Batch
from minitransformer.search import beam_search
from minitransformer.search.n_best import Excluding
from tests.search.test_search import WORDS, ToyDecoder, random_model
from tests.toys import TEST

SOURCES = [source for source, _ in TEST]


@pytest.fixture(scope="module")
def translator(trained):
    return Translator.load(trained.folder, device="cpu")


@pytest.mark.parametrize("alpha", [0, 1.5])
def test_excluding_what_was_found_gives_the_order_of_trying_every_output(alpha, table):
    models, limits = [random_model(seed) for seed in range(3)], [3, 2, 3]
    found = [[], [], []]
    for _ in range(8):
        outputs = beam_search(Excluding(ToyDecoder(*models), found), np.array(limits), 27, alpha)
        for earlier, output, limit in zip(found, outputs, limits, strict=True):
            earlier.append((*output, END)[:limit])

    for model, limit, ours in zip(models, limits, found, strict=True):
        every = [
            (*words, END)[:limit] for n in range(limit) for words in product(WORDS, repeat=n + 1)
        ]
        logs = {t: sum(np.log(model(t[:i])[token]) for i, token in enumerate(t)) for t in every}
        assert ours == sorted(every, key=lambda t: -logs[t] / ((5 + len(t)) / 6) ** alpha)[:8]


def test_a_list_opens_with_the_translation_and_is_ranked_by_the_searchs_own_score(translator):
    lines = [SOURCES[0], " ", SOURCES[1]]
    first, blank, last = translator.n_best(lines, 6, alpha=1)
    assert [first[0].text, "", last[0].text] == translator.translate(lines, alpha=1)
    assert blank == []
    for found in first, last:
        assert len({each.text for each in found}) == 6
        assert [each.score for each in found] == sorted((e.score for e in found), reverse=True)
        for each in found:
            assert each.score == pytest.approx(each.log_probability * 6 / (5 + len(each.tokens)))
    alone = translator.n_best(lines[2:], 6, alpha=1)[0]
    assert [each.text for each in alone] == [each.text for each in last]


def test_a_beam_search_of_ones_own_makes_every_entry(translator, capsys):
    def first_word_only(decoder, limits, beam, alpha):
        return pieces.REFERENCES["beam_search"](decoder, limits * 0 + 1, beam, alpha)

    def stubborn(decoder, limits, beam, alpha):
        return [[300] for _ in limits]

    def outputs_of(search):
        own = replace(translator, table=translator.device.table({"beam_search": search}))
        return own.n_best(SOURCES[:1], 3)[0]

    calls = []
    counted = outputs_of(lambda *given: calls.append(1) or pieces.REFERENCES["beam_search"](*given))
    assert len(calls) >= len(counted) == 3
    assert all(len(each.ids) == 2 for each in outputs_of(first_word_only))
    assert [each.ids for each in outputs_of(stubborn)] == [[300, END]]
    assert "fewer than 3" in capsys.readouterr().err


def test_a_pairs_log_probability_is_minus_its_loss(translator):
    sources, targets = [*SOURCES[:3], "one", ""], [TEST[0][1], "zwei", "", "猫 eins", "eins"]
    scores = translator.score(sources, targets)
    for pair, each in zip(zip(sources, targets, strict=True), scores, strict=True):
        source, target = ([*ids, END] for ids in translator.tokenizer.encode(pair))
        loss = translator.model.loss(Batch.of([source], [target]))
        assert each.log_probability == pytest.approx(-float(loss.data), abs=1e-3)
        assert len(each.token_log_probabilities) == len(each.tokens) == len(target)
    assert translator.score([], []) == []
    with pytest.raises(UserError, match="2 sources, but 1 targets"):
        translator.score(SOURCES[:2], ["eins"])


def test_a_draw_follows_from_the_seed_and_the_lines_number_alone(translator):
    hot, lines = Sampling(temperature=3, seed=5), [SOURCES[0]] * 9
    drawn = translator.translate(lines, sampling=hot)
    assert len(set(drawn)) > 5
    assert list(translator.stream(lines, sampling=hot)) == drawn  # in chunks of 4 and 5
    assert translator.translate(lines, sampling=replace(hot, seed=6)) != drawn
    several = translator.n_best(lines[:1], 5, sampling=hot)[0]
    assert several[0].text == drawn[0]
    assert len({each.text for each in several}) > 2


def test_split_sentences_are_translated_one_by_one_and_stay_on_their_line(translator):
    parts = [f"{SOURCES[0]}.", f"{SOURCES[1]}?", SOURCES[2]]
    alone = translator.translate(parts)
    lines = ["  ".join(parts), "", parts[2]]
    assert translator.translate(lines, split_sentences=True) == [" ".join(alone), "", alone[2]]
    found = translator.n_best(lines[:1], 3, split_sentences=True)[0]
    assert (found[0].text, len(found)) == (" ".join(alone), 3)
    assert found[0].score == pytest.approx(
        sum(e[0].score for e in translator.n_best(parts)), abs=1e-3
    )
    chinese = replace(translator, config=replace(translator.config, langs="en-zh-CN"))
    assert chinese.translate(lines[:1], split_sentences=True) == ["".join(alone)]


@pytest.mark.parametrize(
    ("langs", "sentences"),
    [
        ("en-de", ["Dr. Ray pays $3.50.", '"Is it so?" she asks.']),
        ("deu_Latn-en", ["Am 3. Mai kommt z. B. Eva.", "Sie isst."]),
        ("zh-en", ["你好。", "你呢？"]),
    ],
)
def test_sentences_are_found_by_the_source_languages_rules(langs, sentences, translator):
    translator = replace(translator, config=replace(translator.config, langs=langs))
    assert translator.sentences(("" if langs == "zh-en" else " ").join(sentences)) == sentences


def test_the_best_combinations_are_those_of_trying_all(rng):
    scores = -np.sort(rng.random((3, 4)))
    lists = [[Translation("", score, 0, [], [], []) for score in row] for row in scores]
    every = sorted(product(*lists), key=lambda way: -sum(each.score for each in way))
    assert best_combinations(lists, 4) == [list(way) for way in every[:4]]
