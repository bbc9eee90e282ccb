import json
import re
import shlex
from pathlib import Path

import pytest
import typer

from minitransformer import UserError
from minitransformer.cli import app
from minitransformer.cli.translate import translate
from tests.toys import TEST, contents, quick_flags, write_counting


def test_piped_training_prints_plain_notes_and_keeps_stdout_for_the_results(cli, counting):
    code, out, err = cli("train", "--data", counting, "--steps", 4, *quick_flags())
    assert code == 0
    assert re.fullmatch(r"(  .*\n    ->.*\n){4}.*, 12 sentences\nBLEU .*nrefs:1.*\nchrF .*\n", out)
    assert re.search(r"(?m)^step 2  loss \d\.\d+  [\d,]+ tokens/s  \d+:\d\d:\d\d left$", err)
    assert re.search(r"step 4  validation loss .* BLEU .*\n  .*\n    ->", err)
    assert not set("\r\x1b") & set(out + err)
    assert f"translate {Path('runs/counting-small')}\n" in err


def test_evaluate_scores_what_translate_prints(cli, trained, counting):
    sources = (counting / "test.en").read_bytes()
    Path("ours.de").write_bytes(cli("translate", trained.folder, stdin=sources).out.encode())
    files = "--source", counting / "test.en", "--reference", "ours.de"
    scores = json.loads(cli("evaluate", trained.folder, *files, "--json").out)
    assert scores["bleu"] == scores["paper_bleu"] == 100
    *lines, papers = cli("evaluate", trained.folder, "--data", counting).out.splitlines()
    assert lines == str(trained.scores).splitlines()
    assert papers.startswith("Paper-style BLEU")
    val = json.loads(
        cli("evaluate", trained.folder, "--data", counting, "--split=val", "--json").out
    )
    assert (val["sentences"], val["bleu_signature"]) == (8, trained.scores.bleu_signature)


def test_no_input_gives_no_output(cli, trained):
    assert cli("translate", trained.folder) == (0, "", "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --data multi3k", "Did you mean multi30k"),
        ("train --data '' --steps 1", "--data is empty"),
        ("train --data DATA --langs english", "--langs takes two"),
        ("train --data DATA --langs en-fr", "has no partner"),
        ("train --data DATA --preset huge", "Choose one of small"),
        ("train --data DATA --set dropout", "write KEY=VALUE"),
        ("train --data DATA --set droput=0", "Did you mean 'dropout'"),
        ("train --data DATA --set vocab_size=10", "too small"),
        ("train --data DATA --set max_length=2", "all were dropped"),
        ("train --data DATA --set precision=float16", "needs a GPU"),
        ("train --data DATA --steps 0", "steps=0"),
        ("train --data DATA --steps 1 --minutes 1", "not both"),
        ("train --data DATA --minutes 0", "above 0"),
        ("train --data DATA --minutes nan", "above 0"),
        ("train --data DATA --seed -1", "from 0 to"),
        ("train --data DATA --encoding klingon", "Unknown text encoding"),
        ("train --data DATA --out DATA/test.en", "Cannot write to"),
        ("train --data DATA --out DATA/test.en/run", "Cannot write to"),
        ("train --data DATA --out RUN", "already holds a run"),
        ("train --device abacus", "abacus"),
        ("translate nowhere", "no such folder"),
        ("translate DATA", "has no config.json"),
        ("translate RUN/model.safetensors", "is a file"),
        ("translate RUN --beam 0", "beam=0"),
        ("translate RUN --beam 1000", "the limit is 256"),
        ("translate RUN --alpha -1", "alpha=-1"),
        ("translate RUN --encoding klingon", "Unknown text encoding"),
        ("evaluate RUN", "Give either --data"),
        ("evaluate RUN --source DATA/test.en", "Give either --data"),
        ("evaluate RUN --data DATA --source DATA/test.en", "Give either --data"),
        ("evaluate RUN --data DATA --split train", "choose test or val"),
        ("evaluate RUN --data DATA --tokenize moses", "choose from none, zh"),
        ("evaluate --hypotheses DATA/test.de", "Give --reference or --data"),
        ("evaluate --hypotheses DATA/test.de --data DATA --beam 2", "no model runs"),
        ("score RUN --source DATA/val.en --target DATA/test.de", "has 8 lines but .* has 12"),
        ("compare RUN RUN --data DATA --picture a.doc", "must end in"),
        ("demo RUN --port 70000", "--port 70000"),
        ("evaluate RUN --source nowhere --reference DATA/test.de", "Cannot read nowhere"),
        ("evaluate RUN --source DATA --reference DATA", "Cannot read"),
        ("evaluate RUN --source DATA/val.en --reference DATA/test.de", "has 8 lines but .* has 12"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(command, message, cli, trained, counting):
    words = (w.replace("DATA", str(counting)) for w in shlex.split(command))
    code, out, err = cli(*(word.replace("RUN", str(trained.folder)) for word in words))
    assert (code, out) == (1, "")
    assert re.fullmatch(f"Error: .*{message}.*", err.splitlines()[-1])
    assert not contents(Path())
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize(
    "command", ["trian", "train --step 5", "train --steps ten", "translate a b"]
)
def test_a_usage_error_is_one_or_two_lines(command, cli):
    code, out, err = cli(*command.split())
    assert (code, out) == (2, "")
    assert "Error: " in err
    assert len(err.splitlines()) <= 2


def test_offline_the_error_says_where_to_put_a_corpus(cli, monkeypatch):
    monkeypatch.delenv("MINITRANSFORMER_DATA", raising=False)
    code, _, err = cli("train", "--data", "multi30k")
    assert code == 1
    assert "MINITRANSFORMER_DATA" in err
    assert len(err[err.index("Error: ") :].splitlines()) <= 2


def test_running_out_of_memory_names_the_setting(cli, counting, monkeypatch):
    def exhausted(*args):
        raise MemoryError

    monkeypatch.setattr("minitransformer.nn.Transformer.loss", exhausted)
    code, _, err = cli("train", "--data", counting, *quick_flags())
    assert code == 1
    assert "micro_tokens" in err.splitlines()[-1]


def test_evaluating_against_the_models_direction_is_refused(cli, trained, counting):
    code, _, err = cli("evaluate", trained.folder, "--data", counting, "--langs", "de-en")
    assert code == 1
    assert "is en-de, so it cannot be used for de-en" in err


def test_a_closed_stdin_is_one_line(trained, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(UserError, match="stdin"):
        translate(trained.folder)


def test_a_corpus_cannot_send_commands_to_the_terminal(cli):
    hostile = [("one \x1b[2J [bold]two", TEST[0][1])]
    folder = write_counting(Path("corpus"), val=hostile, test=hostile)
    _, out, err = cli("train", "--data", folder, "--steps", 1, *quick_flags(max_length=40))
    for shown in (out, err):
        assert "[bold]two" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize("name", ["train", "translate", "evaluate", "score", "compare", "demo"])
def test_every_flag_has_help_and_is_in_the_manual(name, cli):
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "commands.md").read_text(encoding="utf-8")
    sections = {part.partition("\n")[0]: part for part in manual.split("\n## ")}
    if name == "train":
        pages = [sections.get(name, ""), *(p.read_text("utf-8") for p in docs.glob("training.md"))]
    else:
        pages = [sections[name], sections["Flags that these five share"]]
    section = "".join(pages)
    code, out, _ = cli(name, "--help")
    assert code == 0
    for parameter in typer.main.get_command(app).commands[name].params:
        for flag in (flag for flag in parameter.opts if flag.startswith("--")):
            assert flag in out
            assert f"`{flag}" in section


@pytest.mark.parametrize(
    "command",
    [
        "translate RUN",
        "evaluate RUN --data DATA",
        "score RUN --source DATA/test.en --target DATA/test.de",
        "compare RUN RUN --data DATA",
        "demo RUN",
    ],
)
def test_each_command_opens_its_model_with_the_users_code(
    command, cli, trained, counting, monkeypatch
):
    def load(model, *, langs, device, own, trust_code):
        raise UserError(f"{list(own)} {trust_code}")

    monkeypatch.setattr("minitransformer.Translator.load", load)
    Path("mine.py").write_text("def length_penalty(length, alpha):\n    return length\n")
    words = (w.replace("DATA", str(counting)) for w in command.split())
    words = [trained.folder if word == "RUN" else word for word in words]
    assert cli(*words, "--use=mine.py", "--trust-code").err.endswith("['length_penalty'] True\n")
