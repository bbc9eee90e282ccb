"""The run that chapter 14 shows, and the script that records it."""

import json
import runpy
import shlex
from dataclasses import replace

import pytest

from minitransformer.course.folders import workspace
from minitransformer.course.folders.shipped import CHECKOUT
from minitransformer.runs.folder import RunConfig
from minitransformer.runs.presets import PRESETS


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(CHECKOUT / "benchmarks" / "record_wmt_run.py"))


def test_the_command_gives_the_runs_settings_and_no_path(script):
    asked = PRESETS["small"].changed({"drop_copies": True, "max_ratio": 2, "steps": 70})
    got = replace(asked, vocab_size=321)  # a small corpus yields fewer pieces than were asked for
    config = RunConfig(got, "small", "/some/where/news", "en-de", "utf-8", 3, None, "", 4000)
    words = shlex.split(script["command"](config))
    flags = list(zip(words[2::2], words[3::2], strict=True))
    changes = dict(value.split("=") for flag, value in flags if flag == "--set")
    assert PRESETS["small"].changed(changes | {"steps": dict(flags)["--steps"]}) == asked
    assert (dict(flags)["--data"], dict(flags)["--seed"]) == ("news", "3")


def test_examples_are_the_first_short_sentence_of_each_part(script):
    lengths = [5, 6, 7, 13, 30, 12, 1, 2, 3, 8, 8, 8, 40, 9, 9]
    assert script["example_lines"]([("word " * n, "") for n in lengths]) == [1, 5, 9, 13]


def test_the_chapter_shows_the_record_as_it_is_now(script):
    record = json.loads(script["RECORD"].read_bytes())
    assert record["format_version"] == script["FORMAT_VERSION"]
    assert record["pairs_kept"] + sum(record["dropped"].values()) == 53_050  # as the prose says
    cells = json.loads((workspace.chapters_folder() / "14_wmt.ipynb").read_bytes())["cells"]
    shown = "".join("".join(o.get("text", "")) for c in cells for o in c.get("outputs", []))
    assert f"BLEU {record['scores']['bleu']:.2f} " in shown
    assert all(example["output"] in shown for example in record["examples"])
    assert ("Provisional" in shown) == record["provisional"]
