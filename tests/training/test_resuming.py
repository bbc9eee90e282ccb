"""However a run is stopped, resuming it gives the bits of an unbroken one."""

import errno
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from minitransformer import UserError, train
from minitransformer.runs.storage import read_arrays
from minitransformer.training.interruption import Interrupted
from minitransformer.training.loop import Loop
from minitransformer.training.reporting.metrics import read_metrics
from tests.toys import TRAIN, contents, quick_run, write_counting

pytestmark = pytest.mark.usefixtures("no_curves")

# Everything with a memory is on, and step 7 begins a second epoch.
BUSY = {"average": 3, "save_every": 3, "cooldown": 0.5, "subword_dropout": 0.1, "beam": 1}
BUSY |= {"batch_tokens": 400, "validate_every": 5, "max_length": 8}


def busy_run(data, out, **options):
    return quick_run(data, out, 8, BUSY, **options)


def outcome(folder):
    """All that does not depend on the clock."""
    files = contents(folder)
    arrays, facts = read_arrays(folder / "checkpoints/state-0000008.safetensors")
    timed = ("seconds", "tokens_per_second")
    return {
        "weights": [files["model.safetensors"], files["checkpoints/best.safetensors"]],
        "adam": [arrays["mean"].tobytes(), arrays["square"].tobytes(), facts["stepper"]],
        "progress": {k: v for k, v in facts["progress"].items() if k not in timed},
        "rows": [{k: v for k, v in row.items() if k not in timed} for row in read_metrics(folder)],
        "litter": [name for name in files if name.endswith(".partial")],
    }


@pytest.fixture(scope="module")
def unbroken(counting, tmp_path_factory):
    return busy_run(counting, tmp_path_factory.mktemp("unbroken") / "run").folder


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "copy")


def signal_at(monkeypatch, step, *numbers):
    def batch(self, at, batch=Loop.batch):
        for number in numbers if at == step else ():
            signal.raise_signal(number)
        return batch(self, at)

    monkeypatch.setattr(Loop, "batch", batch)


@pytest.mark.long
def test_a_kill_at_any_moment(counting, unbroken, tmp_path, monkeypatch):
    """kill -9 leaves whatever the folder holds just then, so take a copy at each change to it."""
    folder, moments = tmp_path / "run", []

    def watched(function, cut_short=False):
        def watch(*args, **kwargs):
            result = function(*args, **kwargs)
            files = contents(folder)
            if cut_short:
                files |= {n: c[: len(c) // 2] for n, c in files.items() if n.endswith(".partial")}
            if files not in moments:
                moments.append(files)
            return result

        return watch

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", watched(os.fsync, cut_short=True))
        patch.setattr(Path, "replace", watched(Path.replace))
        patch.setattr(Path, "unlink", watched(Path.unlink))
        patch.setattr(Loop, "batch", watched(Loop.batch))
        busy_run(counting, folder)

    assert len(moments) > 30
    expected = outcome(unbroken)
    assert expected["rows"][-1]["epoch"] > 1
    for number, files in enumerate(moments):
        killed = tmp_path / str(number)
        for name, content in (files | {".lock": b""}).items():
            (killed / name).parent.mkdir(parents=True, exist_ok=True)
            (killed / name).write_bytes(content)
        busy_run(counting, killed, resume="config.json" in files)
        assert outcome(killed) == expected, sorted(files)


@pytest.mark.parametrize(("step", "number"), [(1, signal.SIGINT), (7, signal.SIGTERM)])
def test_ctrl_c_saves_and_says_how_to_resume(
    step, number, counting, unbroken, tmp_path, monkeypatch, capsys
):
    folder, handler = tmp_path / "my run", signal.getsignal(number)
    signal_at(monkeypatch, step, number)
    with pytest.raises(
        Interrupted, match=rf"(?s)step {step}\..*train --resume --out ['\"].*my run"
    ):
        busy_run(counting, folder)
    assert signal.getsignal(number) == handler
    train(out=folder, resume=True, device="cpu")  # with no other flag
    assert f"resuming from step {step}." in capsys.readouterr().err
    assert outcome(folder) == outcome(unbroken)


def test_a_second_ctrl_c_stops_at_once(counting, tmp_path, monkeypatch):
    signal_at(monkeypatch, 5, signal.SIGINT, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt) as stop:
        busy_run(counting, tmp_path)
    assert not isinstance(stop.value, Interrupted)
    assert [path.stem for path in tmp_path.rglob("state-*")] == ["state-0000003"]


def test_leftovers_of_a_kill_are_cleared(unbroken, copy):
    (copy / "checkpoints/state-0000007.safetensors.partial").write_bytes(b"half")
    with (copy / "metrics.jsonl").open("ab") as file:
        file.write(b'{"step": 10, "lo')
    train(out=copy, resume=True, device="cpu")
    assert contents(copy).keys() == contents(unbroken).keys()
    assert contents(copy)["metrics.jsonl"] == contents(unbroken)["metrics.jsonl"]


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        ("state", lambda content: b""),
        ("state", lambda content: content.replace(b'step\\": 8', b'step\\": 9')),
        ("weights", lambda content: content[:-100]),
        ("weights", lambda content: content[:-1] + bytes([content[-1] ^ 1])),
    ],
)
def test_a_damaged_last_checkpoint_falls_back(kind, damage, unbroken, copy, capsys):
    path = copy / f"checkpoints/{kind}-0000008.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    train(out=copy, resume=True, device="cpu")
    said = capsys.readouterr().err
    assert re.search(rf"(?s){path.name} is damaged.*Falling back.*resuming from step 6\.", said)
    assert outcome(copy) == outcome(unbroken)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda path: path.write_bytes(b""), "No earlier checkpoint"), (Path.unlink, "no checkpoint")],
)
def test_with_no_checkpoint_left_the_model_is_not_overwritten(spoil, message, copy):
    for path in copy.rglob("state-*"):
        spoil(path)
    before = contents(copy)
    with pytest.raises(UserError, match=message):
        train(out=copy, resume=True, device="cpu")
    assert contents(copy) == before


def test_a_full_disk_shows_the_error_and_costs_no_checkpoint(
    counting, unbroken, tmp_path, monkeypatch
):
    def fsync(descriptor):
        if list(tmp_path.rglob("state-0000008*")):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(UserError, match=r"Cannot write .*state-0000008.*No space left"):
            busy_run(counting, tmp_path)
    states = sorted(path.name for path in tmp_path.rglob("state-*"))
    assert states == ["state-0000003.safetensors", "state-0000006.safetensors"]
    train(out=tmp_path, resume=True, device="cpu")
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize(
    ("settings", "options"),
    [({}, {"reference_ops": True}), ({"threads": 2, "batch_tokens": 300}, {})],
)
def test_a_finished_run_can_be_made_longer(settings, options, counting, tmp_path):
    quick_run(counting, tmp_path / "whole", 4, settings, **options)
    quick_run(counting, tmp_path / "parts", 2, settings, **options)
    train(out=tmp_path / "parts", resume=True, steps=4, device="cpu", **options)
    whole, parts = (contents(tmp_path / name) for name in ("whole", "parts"))
    for name in ("model.safetensors", "config.json"):
        assert whole[name] == parts[name]


@pytest.mark.parametrize("steps", [None, 2])
def test_resuming_a_finished_run_changes_nothing(steps, unbroken, copy, capsys):
    assert train(out=copy, resume=True, steps=steps, device="cpu").steps == 8
    assert "already at step 8" in capsys.readouterr().err
    assert contents(copy) == contents(unbroken)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "begun with seed=0"),
        ({"preset": "tiny"}, "begun with preset=small"),
        ({"langs": "de-en"}, "begun with langs=en-de"),
        ({"settings": {"dropout": 0}}, "begun with dropout=0.1"),
        ({"settings": {"vocab_size": 400}}, "begun with vocab_size=330"),
        ({"resume": False}, "already holds a run. Add --resume"),
    ],
)
def test_another_run_cannot_take_over_the_folder(options, message, unbroken, copy):
    with pytest.raises(UserError, match=message):
        train(out=copy, steps=12, device="cpu", **{"resume": True} | options)
    assert contents(copy) == contents(unbroken)


def test_the_data_may_move_but_not_change(copy, tmp_path):
    changed = write_counting(tmp_path / "changed", train=TRAIN[1:])
    with pytest.raises(UserError, match="not those that"):
        train(changed, out=copy, resume=True, steps=9, device="cpu")
    moved = write_counting(tmp_path / "moved")
    assert train(moved, out=copy, resume=True, steps=9, device="cpu").steps == 9


def test_a_config_edited_to_another_size_is_named(copy):
    config = copy / "config.json"
    config.write_bytes(config.read_bytes().replace(b'"layers": 1', b'"layers": 2'))
    with pytest.raises(UserError, match=r"not fit config\.json"):
        train(out=copy, resume=True, steps=9, device="cpu")
