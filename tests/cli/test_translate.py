import json
import shutil
from pathlib import Path

import pytest

import minitransformer as mt
from tests.toys import TEST

SOURCES = [source for source, _ in TEST]
TEXT = f"{SOURCES[0]}\n\nfive twelve one two\n".encode()


def test_files_give_what_the_streams_give(cli, trained):
    Path("in.txt").write_bytes(TEXT.decode().replace("\n", "\r\n").encode("utf-16"))
    flags = "--input", "in.txt", "--encoding", "utf-16", "--output", "out.txt"
    assert cli("translate", trained.folder, *flags)[:2] == (0, "")
    piped = cli("translate", trained.folder, "--input=-", "--output=-", stdin=TEXT).out
    assert Path("out.txt").read_bytes() == piped.encode()
    assert not piped.isascii()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate --input kept --output ./kept", "would overwrite the input"),
        ("translate --input missing --output kept", "Cannot read missing"),
        ("translate --output kept --beam 1 --n-best 2", "Greedy search finds one"),
        ("translate --output kept --beam 3 --top-k 2", "Sampling uses no beam"),
        ("translate --output kept --n-best 0", "from 1 to 100"),
        ("translate --output no/such", "there is no folder"),
        ("score --source kept --target kept --output kept", "would overwrite the input"),
        ("score --source missing --target missing --output kept", "Cannot read missing"),
        ("evaluate --source kept --reference kept --save kept", "would overwrite the input"),
    ],
)
def test_a_mistake_costs_no_file(command, message, cli, trained):
    Path("kept").write_bytes(TEXT)
    code, out, err = cli(*command.split(), trained.folder)
    assert (code, out, Path("kept").read_bytes()) == (1, "", TEXT)
    assert message in err


def test_n_best_as_rows_and_as_json_agree_with_translate_and_score(cli, trained):
    plain, rows, objects = (
        cli("translate", trained.folder, *flags, stdin=TEXT).out.splitlines()
        for flags in ([], ["--n-best=3"], ["--n-best=3", "--json"])
    )
    objects = list(map(json.loads, objects))
    assert [each["translation"] for each in objects] == plain
    assert [(each["line"], len(each["n_best"])) for each in objects] == [(1, 3), (2, 0), (3, 3)]
    assert rows.pop(3) == "2\t\t"
    assert rows == [
        f"{o['line']}\t{t['score']:.4f}\t{t['text']}" for o in objects for t in o["n_best"]
    ]

    Path("in").write_bytes(TEXT)
    Path("out").write_bytes("\n".join(plain).encode())
    code, out, err = cli("score", trained.folder, "--source=in", "--target=out")
    assert (code, "3 pair(s)" in err) == (0, True)
    expected = [objects[line]["n_best"][0]["log_probability"] for line in (0, 2)]
    assert list(map(float, out.split()[::2])) == pytest.approx(expected, abs=1e-3)
    scores = mt.score(trained.folder, source="in", target="out", device="cpu")
    assert out.split() == [f"{each.log_probability:.4f}" for each in scores]


def test_json_keeps_each_object_on_its_line_whatever_the_source_holds(cli, trained):
    source = 'one\u2028"two"\x85\u202e猫'
    [line] = cli("translate", trained.folder, "--json", stdin=source.encode()).out.splitlines()
    assert json.loads(line)["source"] == source
    assert "猫" in line and "\u202e" not in line


def test_the_flags_that_sample_are_those_of_python(cli, trained):
    flags = "--temperature=4", "--top-k=9", "--top-p=0.9", "--seed=3"
    out = cli("translate", trained.folder, *flags, stdin=TEXT).out
    assert out == mt.translate(
        TEXT.decode(), trained.folder, temperature=4, top_k=9, top_p=0.9, seed=3
    )
    unsampled = cli("translate", trained.folder, "--seed=3", stdin=TEXT)
    assert unsampled.out != out
    assert "--seed changes only sampling" in unsampled.err


def test_several_sentences_are_split_unless_that_is_turned_off(cli):
    sentences = ["A girl plays the guitar.", "Two dogs run on the beach.", "A man cooks."]
    text = "".join(f"{line}\n" for line in [*sentences, " ".join(sentences)]).encode()
    _, out, err = cli("translate", stdin=text)
    *alone, together = out.splitlines()
    assert (together, err) == (" ".join(alone), "")
    whole = cli("translate", "--no-split-sentences", stdin=text).out.splitlines()
    assert whole[:3] == alone and whole[3] != together


def test_characters_that_the_model_never_saw_are_named(cli, trained):
    text = "one two\none 猫 q猫\n" + "я\n" * 30
    _, out, err = cli("translate", trained.folder, "--beam=1", stdin=text.encode())
    assert out.count("\n") == 32
    assert err.splitlines()[0] == "Warning: line 2: the model never saw the characters '猫', 'q'."
    assert "more line(s)" in err


def test_a_phrasebook_model_names_words_and_ignores_capitals(cli, trained):
    config = Path(shutil.copytree(trained.folder, "run")) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"data": "phrasebook"}))
    err = cli("translate", "run", stdin=b"The dog sees the zeppelin.\n").err
    assert "line 1: the model never saw the word 'zeppelin'" in err
    loud, quiet = mt.Translator.load("run").encode(["THE DOG sleeps.", "The dog sleeps."])
    assert loud == quiet
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"more_data": ["mine.tsv"]}))
    assert "the word" not in cli("translate", "run", stdin=b"The dog sees the zeppelin.\n").err


def test_what_a_model_emits_cannot_command_a_terminal(cli, trained, monkeypatch):
    monkeypatch.setattr(mt.Translator, "translate", lambda *given, **named: ["a\x9b2J\u202eb"])
    assert cli("translate", trained.folder, stdin=b"one").out == "a\x9b2J\u202eb\n"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert cli("translate", trained.folder, stdin=b"one").out == "a<U+009B>2J<U+202E>b\n"


def test_with_stderr_closed_stdout_holds_only_results(cli, trained, monkeypatch):
    expected = cli("translate", trained.folder, stdin="猫".encode())
    assert expected.err
    monkeypatch.setattr("sys.stderr", None)
    assert cli("translate", trained.folder, stdin="猫".encode()).out == expected.out


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("translate RUN --beam 2 --beam=3", "--beam takes one value, but is given 2 times"),
        ("experiment score-trees a b --params c --params d", "2 times. Give it once."),
        ("translate RUN --input a --input b", "Error: --input takes one value"),
        ("translate RUN --json --json", None),
        ("evaluate RUN --reference a --reference b", None),
    ],
)
def test_a_repeated_flag_never_replaces_the_first_silently(command, warning, cli, trained):
    err = cli(*(trained.folder if word == "RUN" else word for word in command.split())).err
    assert warning in err if warning else "Warning" not in err
