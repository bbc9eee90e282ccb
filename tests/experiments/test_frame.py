"""What all experiments share: resuming, refusing to mix studies, and the recorded results."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from minitransformer import UserError, experiments
from minitransformer.cli.experiment import EXPERIMENTS
from minitransformer.experiments.results import NAMES
from minitransformer.experiments.tables import markdown_table, mean_and_spread

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def toy(monkeypatch):
    """An experiment of three measurements, in the place of `ablations`."""

    def measure(study):
        for key in ("one", "two", "three"):
            study.measure(key, {"steps": toy.steps}, lambda key=key: make(key))

    def make(key):
        if key == toy.fails_at:
            raise KeyboardInterrupt
        toy.made.append(key)
        return {"letters": len(key)}

    toy = SimpleNamespace(DATA={"quick": "phrasebook", "recorded": "multi30k"}, measure=measure)
    toy.made, toy.steps, toy.fails_at = [], 5, None
    toy.table, toy.figure = lambda results: " ".join(results.rows), lambda results: Figure()
    monkeypatch.setitem(sys.modules, "minitransformer.experiments.ablations", toy)
    return toy


def run(folder, **options):
    return experiments.run("ablations", out=folder, device="cpu", **options)


def test_a_stopped_experiment_goes_on_without_repeating_anything(toy, tmp_path):
    toy.fails_at = "three"
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path)
    toy.fails_at = None
    results = run(tmp_path)

    assert toy.made == ["one", "two", "three"]
    assert results.rows == {"one": {"letters": 3}, "two": {"letters": 3}, "three": {"letters": 5}}
    assert (tmp_path / "table.md").read_text(encoding="utf-8") == "one two three\n"
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "results.json").read_bytes())["format_version"] == 1


def test_only_makes_some_and_reports_all_that_are_made(toy, tmp_path):
    assert list(run(tmp_path, only="thr").rows) == ["three"]
    assert list(run(tmp_path, only=["one"]).rows) == ["one", "three"]
    with pytest.raises(UserError, match="--only four matches none of: one, two, three"):
        run(tmp_path, only="four")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "recorded"}, "begun with size quick"),
        ({"data": "multi30k"}, "begun with data phrasebook"),
        ({"langs": "de-en"}, "begun with langs en-de"),
        ({"size": "paper"}, "no size 'paper'"),
        ({"data": ""}, "--data is empty"),
    ],
)
def test_two_studies_never_share_a_folder(toy, tmp_path, options, message):
    run(tmp_path)
    with pytest.raises(UserError, match=message):
        run(tmp_path, **options)


def test_a_folder_keeps_its_languages_whether_or_not_they_are_named(toy, tmp_path):
    run(tmp_path / "usual")
    assert len(run(tmp_path / "usual", langs="en-de").rows) == 3
    run(tmp_path / "reversed", langs="de-en")
    with pytest.raises(UserError, match="begun with langs de-en"):
        run(tmp_path / "reversed")


def test_languages_are_refused_where_they_would_be_ignored(tmp_path):
    with pytest.raises(UserError, match="Leave out --langs"):
        experiments.run("layers", langs="en-fr", out=tmp_path)


def test_a_corpus_of_ones_own_after_two_false_starts(toy, tmp_path, capsys):
    def measure(study):
        settings = {"layers": 1, "d_model": 8, "d_ff": 8, "heads": 1, "steps": 1, "max_length": 16}
        study.measure("one", {}, lambda: {"of": study.train("one", settings).corpus.languages})

    toy.measure, corpus, out = measure, tmp_path / "mine.csv", tmp_path / "out"
    rows = "".join(f"chat {number};cat {number}\n" for number in range(30))
    corpus.write_text(f"French;English\n{rows}", encoding="utf-8")
    with pytest.raises(UserError, match="mien"):
        run(out, data=tmp_path / "mien.csv")
    with pytest.raises(UserError, match="Add --langs en-fr"):
        run(out, data=corpus)

    assert run(out, data=corpus, langs="en-fr").rows == {"one": {"of": ["en", "fr"]}}
    assert "resuming" not in capsys.readouterr().err


def test_a_measurement_of_another_recipe_is_not_reused(toy, tmp_path):
    run(tmp_path)
    toy.steps = 6
    with pytest.raises(UserError, match="another recipe"):
        run(tmp_path)


def test_other_files_are_not_written_over(toy, tmp_path):
    (tmp_path / "table.md").write_text("mine", encoding="utf-8")
    with pytest.raises(UserError, match="not empty"):
        run(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"), [(b'{"rec', "damaged"), (b'{"format_version": 2}', "newer")]
)
def test_an_unreadable_measurement_is_named(toy, tmp_path, content, message):
    run(tmp_path)
    (tmp_path / "measured" / "two.json").write_bytes(content)
    with pytest.raises(UserError, match=rf"two\.json.*{message}"):
        run(tmp_path)


def test_text_in_a_table_stays_text():
    row = markdown_table(["a"], [["x|y\n<b>*z*\x1b d_k"]]).splitlines()[2]
    assert row == r"| x\|y \<b\>\*z\*  d_k |"


def test_spread_is_the_sample_deviation_and_one_seed_has_none():
    assert mean_and_spread([1, 2, 6], 2) == "3.00 ± 2.65"
    assert mean_and_spread([4]) == "4.0"


def test_each_experiment_is_a_command():
    assert tuple(EXPERIMENTS) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_the_docs_show_the_recorded_table(name):
    results = experiments.recorded(name)
    assert (results.experiment, results.size) == (name, "recorded")
    assert results.table() in (DOCS / "experiments" / f"{name}.md").read_text(encoding="utf-8")
