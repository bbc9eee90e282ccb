"""No text is lost: a line goes in parts that are like the training lines, or is refused."""

import json
from dataclasses import replace

import pytest

from minitransformer import Translator, UserError, score
from minitransformer.data.sentences import Sentences
from minitransformer.data.tokenizer import END
from minitransformer.inference.demo.answers import Answers
from minitransformer.inference.parts import join_texts, parts_of
from minitransformer.runs.training_lines import TrainingLines
from tests.inference.random_runs import small_tokenizer, write_run

CLAUSES = [
    "a brown horse jumps over a wooden fence",
    "a woman is painting a picture in the garden",
    "two boys are playing basketball in a gym",
    "an old man is fishing at a lake",
    "a black cat sits on a chair",
    "a little girl is eating an apple",
    "a dog is swimming in the river",
    "a young man is playing the guitar on the street",
]
NOUNS = ["Pferd", "Frau", "Basketball", "alter Mann", "Katze", "Mädchen", "Hund", "Gitarre"]


@pytest.fixture(scope="module")
def shipped():
    return Translator.load(device="cpu")


@pytest.fixture(scope="module")
def random(tmp_path_factory):
    return Translator.load(write_run(tmp_path_factory.mktemp("parts") / "run"), device="cpu")


def trained_on(translator, lines, **changes):
    return replace(translator, config=replace(translator.config, training_lines=lines, **changes))


def texts(translator, line, split=None):
    return [part.text for part in parts_of(translator, [line], split, 1)]


@pytest.mark.parametrize("between", [", and ", ", ", "; ", " while ", ". ", "\n"])
def test_every_clause_of_a_long_line_is_translated(shipped, between):
    [output] = shipped.translate([between.join(CLAUSES) + "."], beam=1)
    assert [noun for noun in NOUNS if noun not in output] == []


def test_clauses_are_joined_into_one_sentence(shipped):
    line = ", but ".join(CLAUSES[:2]) + "; " + CLAUSES[2] + "."
    translator = trained_on(shipped, TrainingLines(14, 14, 14))
    parts = parts_of(translator, [line], None, 1)
    output = join_texts(translator, parts, ["Ein Pferd.", "Eine Frau.", "Kinder spielen."])
    assert output == "Ein Pferd, aber eine Frau; Kinder spielen."
    assert translator.n_best([line], 2)[0][0].text == translator.translate([line])[0]


@pytest.mark.parametrize("split", [None, True, False])
@pytest.mark.parametrize("line", ["park " * 300, "猫" * 200, "狗在跑，" * 50, "a" * 500 + " b"])
def test_parts_fit_the_model_and_hold_all_of_the_line(random, line, split):
    parts = parts_of(random, [line], split, 1)
    assert max(len(part.ids) for part in parts) <= random.settings.max_length
    assert "".join(part.text for part in parts).replace(" ", "") == line.replace(" ", "")


def test_a_model_gets_as_many_sentences_as_it_was_trained_on(shipped):
    three = "A dog runs. A cat sleeps.  A man cooks."
    translator = trained_on(shipped, TrainingLines(sentences=3))
    assert texts(translator, three) == texts(shipped, three, False) == [three]
    assert len(texts(translator, three, True)) == 3
    assert [text.count(".") for text in texts(translator, f"{three} " * 3)] == [3, 3, 3]
    long = ", and ".join(CLAUSES)
    assert texts(trained_on(shipped, TrainingLines(90, 110, 120)), long) == [long]


def test_the_record_tells_what_the_lines_were_like():
    tokenizer = small_tokenizer()

    def record(pairs):
        sides = (
            [[*ids, END] for ids in tokenizer.encode(side)] for side in zip(*pairs, strict=True)
        )
        return TrainingLines.of(*map(Sentences.of, sides), tokenizer, "en")

    one, two = "A dog runs.", "A dog runs. Kinder laufen."
    tokens = len(tokenizer.encode([one])[0]) + 1
    mostly_single = record([(one, one)] * 97 + [(two, two)] * 3)
    assert (mostly_single.usual_tokens, mostly_single.sentences) == (tokens, 1)
    assert mostly_single.longest_output(tokens) == tokens + 50
    assert record([(one, one), (two, two)]).sentences == 2
    assert 20 * tokens < record([(one, f"{one} " * 20)]).longest_output(tokens) < 30 * tokens


def test_the_output_limit_follows_the_corpus_and_a_cut_output_is_named(tmp_path, capsys):
    run = write_run(tmp_path / "run", max_length=200, beam=1)
    config = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(config | {"training_lines": {"ratio": 10}}))
    translator = Translator.load(run, device="cpu")
    endless = {"output_logits": lambda x, table: x @ table.T - 1e4 * is_end}
    is_end = translator.device.xp.arange(translator.tokenizer.size) == END
    translator = replace(translator, table=endless)
    [source] = translator.encode(["A dog runs."])
    [], [found] = translator.n_best(["", "A dog runs."])
    assert found.as_json()["cut"] and len(found.ids) >= 10 * len(source) > len(source) + 50
    translator.translate(["A dog runs."], first_line=7)
    first, second = capsys.readouterr().err.splitlines()
    assert "line 2: the translation was cut off" in first and "line 7: " in second


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_pair_that_does_not_fit_is_not_scored(random, side):
    lines = {"source": ["dog", "dog"], "target": ["Hund", "Hund"]} | {side: ["a", "dog " * 60]}
    with pytest.raises(UserError, match=f"Line 2 of the {side} has .* at most 48"):
        random.score(*lines.values())


def test_the_demo_translates_and_draws_every_line(shipped):
    lines = [*CLAUSES[:4], "A cat sleeps. A man cooks."]
    answer = Answers(shipped, "shipped").answer("\r\n".join(lines))
    assert answer["translations"][0]["text"].split("\n") == shipped.translate(lines)
    attention = answer["attention"]
    assert {"horse", "lake", "cat"} <= set(attention["keys"]) and answer["notes"] == []
    assert [sum(row) for row in attention["weights"]] == pytest.approx(
        [1] * len(attention["queries"]), abs=0.01
    )


def test_swapped_files_are_not_scored(tmp_path):
    (tmp_path / "a").write_text("\n".join(CLAUSES), encoding="utf-8")
    german = "Eine Frau malt im Garten ein Bild, während die Kinder draußen spielen."
    (tmp_path / "b").write_text("\n".join(f"{german} {noun}" for noun in NOUNS), encoding="utf-8")
    with pytest.raises(UserError, match="direction is en-de"):
        score(source=tmp_path / "b", target=tmp_path / "a", device="cpu")
