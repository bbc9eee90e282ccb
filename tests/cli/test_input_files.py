"""Files as people save them, through the commands: the clean file's result, or the cause."""

import json
from pathlib import Path

import pytest

from minitransformer.runs.folder import read_config
from tests.toys import TEST, TRAIN, VAL, quick_flags, write_counting

# How text is saved: (from clean text to bytes, the flags that this needs).
SAVED = {
    "CRLF with a BOM": (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), []),
    "no last newline": (lambda text: text.rstrip().encode(), []),
    "a BOM on every line": (lambda text: text.replace("\n", "\n\ufeff")[:-1].encode(), []),
    "stray CRs": (lambda text: text.replace("ei ", "ei\r").replace("x ", "x\r").encode(), []),
    "U+2028": (lambda text: text.replace("r ", "r\u2028").encode(), []),
    "UTF-16": (lambda text: text.encode("utf-16"), ["--encoding=utf-16"]),
    "cp1252": (lambda text: text.encode("cp1252"), ["--encoding=cp1252"]),
}
REFUSED = {
    "the text is not utf-8": "fünf\n".encode("cp1252"),
    "UTF-16": "one two\n".encode("utf-16-le"),
    "CR alone": b"one\rtwo\r",
    "longer than the limit": b"a" * 1_000_001,
}


def text_of(pairs, side):
    return "".join(f"{pair[side]}\n" for pair in pairs)


def train(cli, data, *flags):
    return cli("train", "--data", data, "--out=run", "--steps=1", *quick_flags(beam=1), *flags)


@pytest.mark.parametrize("how", SAVED)
def test_all_three_commands_read_it_like_the_clean_file(how, cli, trained, counting):
    (save, flags), folder = SAVED[how], Path("saved, again")
    folder.mkdir()
    for path in counting.iterdir():
        (folder / path.name).write_bytes(save(path.read_bytes().decode()))

    clean = cli("translate", trained.folder, stdin=(counting / "test.en").read_bytes())
    assert cli("translate", trained.folder, *flags, stdin=save(text_of(TEST, 0))) == clean
    files = "--source", folder / "test.en", "--reference", folder / "test.de"
    scores = json.loads(cli("evaluate", trained.folder, *files, *flags, "--json").out)
    assert (scores["bleu"], scores["chrf"]) == (trained.scores.bleu, trained.scores.chrf)
    assert train(cli, folder, *flags).code == 0
    fingerprints = {read_config(run)[0].data_fingerprint for run in (Path("run"), trained.folder)}
    assert len(fingerprints) == 1


@pytest.mark.parametrize("cause", REFUSED)
def test_all_three_commands_name_the_file_and_the_cause(cause, cli, trained):
    bad = write_counting(Path("corpus")) / "val.de"
    bad.write_bytes(REFUSED[cause])
    for name, (code, out, err) in [
        ("val.de", train(cli, "corpus")),
        ("stdin", cli("translate", trained.folder, stdin=REFUSED[cause])),
        ("val.de", cli("evaluate", trained.folder, "--source", bad, "--reference", bad)),
    ]:
        (line,) = err.splitlines()
        assert (code, out) == (1, "")
        assert name in line and cause in line


def test_unequal_sides_stop_the_run(cli):
    (write_counting(Path("corpus")) / "train.de").write_bytes(text_of(TRAIN[1:], 1).encode())
    code, _, err = train(cli, "corpus")
    assert code == 1
    assert "train.en has 400 lines but" in err and "train.de has 399" in err


def test_empty_and_long_lines_are_dealt_with_before_the_first_step(cli):
    long = ("one " * 2000, "eins " * 2000)
    short = ("one " * 30, "eins " * 30)  # but too long to be translated whole
    odd = [("one", ""), ("", "eins"), long]
    learned = [*TRAIN, *odd[:2], ("two " * 2000, "zwei " * 2000)]  # `long` is held out
    write_counting(Path("corpus"), train=learned, val=VAL + odd, test=[*odd[:2], short, *TEST])
    code, out, err = train(cli, "corpus", "--set=batch_tokens=3")  # less than any sentence
    before, _ = err.split("\nstep 1", 1)
    assert code == 0
    assert "dropped 3 (empty side: 2, too long: 1)" in before
    assert "Dropped 2 validation pair(s)" in before
    assert "Validation leaves out 1 pair(s) above max_length=12" in before
    assert "15 sentences" in out


def test_a_vocabulary_too_large_shrinks_and_the_run_still_resumes(cli, counting):
    assert "not 37,000" in train(cli, counting, "--set=vocab_size=37000").err
    config, tokenizer = read_config(Path("run"))
    assert config.settings.vocab_size == tokenizer.size < 1000
    code, _, err = train(cli, counting, "--set=vocab_size=37000", "--resume", "--steps=2")
    assert code == 0 and "resuming from step 1" in err


def test_a_spreadsheets_table_trains_and_evaluate_finds_the_held_out_split(cli):
    rows = "".join(f'{german};"{english}";by me\r\n' for english, german in TRAIN[:100])
    Path("words.csv").write_bytes(
        f"My words;;\r\nGerman;English;note\r\n{rows}".encode("utf-8-sig")
    )
    code, out, _ = train(cli, "words.csv")
    assert code == 0
    assert out.splitlines()[0].strip() in dict(TRAIN)
    evaluated = cli("evaluate", "run", "--data", "words.csv").out
    assert out.splitlines()[-3:] == evaluated.splitlines()[:3]


def test_sgml_is_scored_by_its_segments_and_warned_of_on_stdin(cli, trained):
    for side, (name, tag) in enumerate([("src.sgm", "srcset"), ("ref.sgm", "refset")]):
        segments = "".join(f'<seg id="{i}">{pair[side]}</seg>\n' for i, pair in enumerate(TEST))
        Path(name).write_bytes(f"<{tag}>\n<doc>\n{segments}</doc>\n</{tag}>\n".encode())
    out = cli("evaluate", trained.folder, "--source=src.sgm", "--reference=ref.sgm", "--json").out
    assert json.loads(out)["bleu"] == trained.scores.bleu
    _, out, err = cli("translate", trained.folder, stdin=Path("src.sgm").read_bytes())
    assert out.count("\n") == len(TEST) + 4
    assert "markup" in err


def test_multi30k_is_scored_on_a_named_split(cli, trained, real_data):
    real_data("multi30k")
    out = cli("evaluate", trained.folder, "--data=multi30k", "--beam=1").out
    assert "2016" in out and "1,000 sentences" in out
