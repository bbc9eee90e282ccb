import re
from dataclasses import fields
from pathlib import Path

import pytest

from minitransformer import UserError
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings


def test_values_are_read_as_typed():
    typed = {"layers": " 3", "eps": "1E-8", "steps": "10_000", "norm": "Pre", "drop_copies": "Yes"}
    expected = Settings(layers=3, eps=1e-8, steps=10_000, norm="pre", drop_copies=True)
    assert Settings().changed(typed) == expected


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("dmodel", 8, "Did you mean 'd_model'"),
        ("LAYERS", 8, "Did you mean 'layers'"),
        ("layers", "2.5", "a whole number"),
        ("layers", "", "a whole number"),
        ("layers", 0, "above 0"),
        ("warmup", -1, "0 or more"),
        ("dropout", "0,1", "a number, like 0.1"),
        ("dropout", 1, "below 1"),
        ("dropout", "nan", "below 1"),
        ("rate_scale", "inf", "the limit is"),
        ("rate_scale", "nan", "above 0"),
        ("steps", "9" * 400, "the limit is"),
        ("batch_tokens", 10**10, "the limit is"),
        ("d_model", 10**9, "the limit is"),
        ("norm", "middle", "one of post, pre"),
        ("heads", 7, "cannot be split"),
        ("max_length", 1, "at least 2"),
        ("max_length", 4097, "the limit is 4,096"),
    ],
)
def test_a_bad_value_is_named(key, value, message):
    with pytest.raises(UserError, match=message) as error:
        Settings().changed({key: value})
    assert key in str(error.value)


def test_base_and_big_follow_the_paper():
    paper = {"layers": 6, "d_model": 512, "d_ff": 2048, "heads": 8, "dropout": 0.1, "norm": "post"}
    paper |= {"smoothing": 0.1, "batch_tokens": 25_000, "steps": 100_000, "warmup": 4000}
    paper |= {"beta1": 0.9, "beta2": 0.98, "eps": 1e-9, "average": 5, "beam": 4, "alpha": 0.6}
    paper |= {"rate_scale": 1, "cooldown": 0, "branch_gain": 1, "weight_decay": 0}
    assert paper.items() <= vars(PRESETS["base"]).items()
    paper |= {"d_model": 1024, "d_ff": 4096, "heads": 16, "dropout": 0.3}
    assert (paper | {"steps": 300_000, "average": 20}).items() <= vars(PRESETS["big"]).items()


def test_the_manual_gives_every_setting_with_each_presets_value():
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    for key in (field.name for field in fields(Settings) if field.name != "my"):
        row = re.search(rf"^\| `{key}` \|(.*)$", manual, re.MULTILINE)
        assert row, f"docs/training.md lacks {key}"
        for name, cell in zip(("small", "tiny", "base", "big"), row[1].split("|"), strict=False):
            preset = PRESETS[name]
            assert preset.changed({key: cell.replace(",", "")}) == preset, f"{key} of {name}"
