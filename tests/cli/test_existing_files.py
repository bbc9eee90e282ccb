"""No command damages a file unless it succeeds and was asked to."""

from pathlib import Path

import pytest

from minitransformer import Translator

GOOD = b"one two\n" * 5  # more than the first chunk, which is written before the rest is read


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("translate RUN --input latin.txt --output old.txt --attention old.svg", "latin.txt"),
        ("translate RUN --input latin.txt --output new.txt", "latin.txt"),
        ("translate RUN --input good.txt --output ./good.txt", "overwrite the input"),
        ("translate RUN --input old.svg --attention old.svg", "overwrite the input"),
        ("translate RUN --input good.txt --output old.svg --attention old.svg", "both name"),
        ("score RUN --source good.txt --target long.txt --output old.txt", "Line 5 of the target"),
        ("evaluate RUN --source latin.txt --reference good.txt --save old.txt", "latin.txt"),
        ("train --resume --out typo", "no run here"),
        ("train --resume --out downloads", "no run here"),
        ("train --resume", "no run here"),
        ("train --out downloads", "not empty"),
    ],
)
def test_a_command_that_fails_changes_no_file(command, problem, cli, trained):
    Path("downloads").mkdir()
    files = {"old.txt": b"yesterday", "old.svg": b"<svg/>", "downloads/film.partial": b"half"}
    files |= {"good.txt": GOOD, "latin.txt": GOOD + b"caf\xe9\n"}
    files["long.txt"] = b"eins\n" * 4 + b"eins " * 99
    for name, content in files.items():
        Path(name).write_bytes(content)
    before = contents()
    code, _, err = cli(*(trained.folder if word == "RUN" else word for word in command.split()))
    assert code == 1 and problem in err
    assert contents() == before and not Path("typo").exists()


def test_ctrl_c_after_the_first_lines_keeps_the_old_output(cli, trained, monkeypatch):
    def translate(self, lines, first_line, **how):
        if first_line > 1:
            raise KeyboardInterrupt
        return lines

    monkeypatch.setattr(Translator, "translate", translate)
    Path("old.txt").write_bytes(b"yesterday")
    assert cli("translate", trained.folder, "--output=old.txt", stdin=GOOD).code == 130
    assert contents() == {Path("old.txt"): b"yesterday"}
