"""With bugs planted in kernels and libraries, a run is still right, and says what failed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from minitransformer import UserError, train
from minitransformer.doctor import examine
from minitransformer.kernels.cuda import launcher
from minitransformer.kernels.cuda.checking import child as check_process
from minitransformer.kernels.cuda.checking import remembered
from minitransformer.kernels.cuda.checking.cases import TOLERANCES
from minitransformer.kernels.cuda.checking.checker import Checker
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.kernels.devices import open_device
from tests.gpu.cases import RUN, cpu_stepper, distance, new_stepper, searched, trajectory

ROOT = Path(__file__).parents[2]
MASK = Check("keep_mask")


@pytest.fixture
def with_bugs(emulated, tmp_path, monkeypatch):
    """Opens a card with these bugs, as a new process would. `here` spares the child process."""
    from tests.gpu import faulty

    monkeypatch.setenv("MINITRANSFORMER_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def install(*bugs, here=False):
        card = faulty.install(emulated.folder, bugs, monkeypatch.setattr)
        card.checker = Checker() if here else card.checker
        return card

    return install


@pytest.fixture
def children(monkeypatch):
    """In place of the child process: passes each check, and lists it."""
    asked = []

    def in_child(checks, known):
        asked.extend(checks)
        return [(check, Verdict()) for check in checks]

    monkeypatch.setattr(remembered, "in_child", in_child)
    return asked


def losses(folder):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text(encoding="utf-8").splitlines())
    return [row[name] for row in rows for name in ("loss", "val_loss") if name in row]


@pytest.mark.long
def test_train_survives_a_wrong_a_crashing_and_a_hanging_kernel(with_bugs, counting, tmp_path):
    card = with_bugs("wrong loss", "crashing norm", "hanging embed")
    settings = RUN | {"dropout": 0, "precision": "float32"}  # the devices draw different masks
    train(counting, out=tmp_path / "cpu", steps=3, settings=settings, device="cpu")
    command = [*card.command, "train", "--device", "cuda", "--data", counting, "--steps", "3"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    run = subprocess.run(
        [*command, "--out", tmp_path / "cuda"], capture_output=True, text=True, cwd=ROOT
    )
    assert run.returncode == 0, run.stderr
    assert len(losses(tmp_path / "cuda")) >= 4
    assert losses(tmp_path / "cuda") == pytest.approx(losses(tmp_path / "cpu"), rel=1e-4)
    notes = [line.split(" when checked")[0] for line in run.stderr.splitlines() if "slower" in line]
    assert sorted(notes) == [
        "add_and_norm runs as the slower reference, because its kernel crashed",
        "embed runs as the slower reference, because its kernel hung",
        "layer_norm runs as the slower reference, because its kernel crashed",  # the same kernel
        "output_loss runs as the slower reference, because its kernel gave wrong results",
    ]
    assert card.checker.verdict(Check("embed")).fault == "hung"  # the next process knows


@pytest.mark.parametrize(
    ("bug", "sign"),
    [
        ("wrong cuBLAS", "direct call to cuBLAS gave wrong results"),
        ("wrong cuBLASLt", "direct call to cuBLASLt gave wrong results"),
        ("wrong casts", "CuPy converts between precisions"),
    ],
)
def test_the_kernels_do_without_what_failed_beneath_them(with_bugs, bug, sign, capsys):
    with_bugs(bug, here=True)
    found = trajectory(new_stepper(open_device("cuda"), layers=1))
    assert distance(found, trajectory(cpu_stepper(layers=1))) < TOLERANCES["bfloat16"]
    (line,) = capsys.readouterr().err.splitlines()
    assert sign in line


def test_the_host_takes_over_from_a_wrong_updater(with_bugs, capsys):
    with_bugs("wrong updater", here=True)
    found = trajectory(new_stepper(open_device("cuda"), layers=1, precision="float16"))
    assert distance(found, trajectory(cpu_stepper(layers=1))) < TOLERANCES["float16"]
    assert capsys.readouterr().err.startswith("The host decides each update")


def test_a_search_is_checked_too(with_bugs, monkeypatch, capsys):
    with_bugs("wrong cache", "uncompilable continuations", here=True)
    monkeypatch.setattr("minitransformer.training.gpu.stepper.check_ahead", lambda *_: set())
    stepper = new_stepper(open_device("cuda"), for_search=True, layers=1)
    assert searched(stepper, 3) == searched(cpu_stepper(for_search=True, layers=1), 3)
    cache, continuations = capsys.readouterr().err.splitlines()
    assert cache.startswith("start_decoding runs as the slower reference")
    assert "best_continuations" in continuations and "did not compile" in continuations


def test_a_kernel_is_checked_at_the_size_that_it_is_compiled_for(with_bugs):
    checker = with_bugs("wrong wide norm", here=True).checker
    faults = [checker.verdict(Check("add_and_norm", sizes=(width,))).fault for width in (40, 520)]
    assert faults == ["", "gave wrong results"]


def test_the_kernels_behind_the_epilogues_are_checked_though_cublaslt_works(with_bugs):
    assert with_bugs("wrong bias pass", here=True).checker.verdict(Check("linear")).fault


def test_a_verdict_holds_for_one_card_driver_version_and_source(
    with_bugs, children, tmp_path, monkeypatch
):
    def checked_anew(**changes):
        children.clear()
        card = with_bugs()
        vars(card).update(changes)
        card.checker.verdict(MASK)
        return children == [MASK]

    assert [checked_anew(), checked_anew()] == [True, False]
    assert checked_anew(name="another card")
    assert checked_anew(driver="590.2")
    monkeypatch.setattr(remembered, "__version__", "99")
    assert checked_anew()
    monkeypatch.setattr(launcher, "FOLDER", shutil.copytree(launcher.FOLDER, tmp_path / "cuda"))
    assert not checked_anew()
    (launcher.FOLDER / "common.cuh").write_text("// edited", encoding="utf-8")
    assert checked_anew()


@pytest.mark.parametrize("content", ["", "{}", "[1, 2, 3]", '[["keep_mask", "float32", []]]'])
def test_a_damaged_verdict_is_found_again(with_bugs, children, content):
    checker = with_bugs().checker
    checker.verdict(MASK)
    (path,) = checker.folder.iterdir()
    path.write_text(content, encoding="utf-8")
    with_bugs().checker.verdict(MASK)
    assert children == [MASK, MASK]


def test_a_cache_that_cannot_be_written_stops_nothing(with_bugs, children, tmp_path, capsys):
    (tmp_path / "cache").touch()
    with_bugs().checker.ensure([MASK, Check("embed")])
    assert capsys.readouterr().err.count("the next run will repeat the checks") == 1


def test_processes_that_start_together_agree(with_bugs, children):
    card = with_bugs("wrong loss")
    script = (
        "from tests.gpu.faulty import install\n"
        "from minitransformer.kernels.cuda.first_use import Check\n"
        f"checker = install({str(card.folder)!r}, ['wrong loss']).checker\n"
        "print(checker.verdict(Check('output_loss')).fault)"
    )
    command = [sys.executable, "-c", script]
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) for _ in "ab"]
    assert [rank.communicate()[0] for rank in ranks] == ["gave wrong results\n"] * 2
    assert card.checker.verdict(Check("output_loss")).fault and not children


@pytest.mark.parametrize("cause", ["full memory", "no CUDA", "killed"])
def test_a_child_that_fails_for_its_own_reasons_blames_no_kernel(
    with_bugs, cause, monkeypatch, capsys
):
    real_command, card = check_process.COMMAND, with_bugs(cause)
    if cause == "no CUDA":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        monkeypatch.setattr(check_process, "COMMAND", real_command)
    if cause == "killed":
        begin = 'check: ["begin", ["keep_mask", "float32", []]]'
        script = f"import os; print({begin!r}, flush=True); os.kill(os.getpid(), 9)"
        monkeypatch.setattr(check_process, "COMMAND", [sys.executable, "-c", script])
    assert card.checker.verdict(MASK).fault == ""
    assert card.launched == ["keep_mask"]
    sign = {"full memory": "MemoryError", "no CUDA": "UserError", "killed": "-9"}[cause]
    assert sign in capsys.readouterr().err.split("A second process cannot check")[1]


def test_without_a_child_a_fault_that_ends_cuda_ends_the_run(with_bugs, monkeypatch):
    card = with_bugs("wrong loss", here=True)

    def refuse_after_the_fault():
        if "cross_entropy" in card.launched:
            raise RuntimeError("an illegal memory access")

    monkeypatch.setattr(f"{Checker.__module__}.finish_queued_work", refuse_after_the_fault)
    with pytest.raises(UserError, match=r"(?s)output_loss gave wrong results.*command again"):
        card.checker.verdict(Check("output_loss"))


@pytest.mark.gpu
def test_a_child_checks_a_real_card(real, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MINITRANSFORMER_CACHE", str(tmp_path))
    checker = remembered.RememberingChecker()
    assert checker.verdict(Check("linear")).fault == ""
    assert len(list(checker.folder.iterdir())) == 3  # cuBLAS and cuBLASLt too
    assert "second process" not in capsys.readouterr().err


def test_doctor_shows_and_renews_the_verdicts(with_bugs):
    card = with_bugs("wrong loss")
    card.capability = 70
    card.checker.record(Check("add_and_norm", sizes=(40,)), Verdict("hung", "on a busy day"))
    lines = []
    with pytest.raises(UserError, match=r"(?s)the first in output_loss.*stay right"):
        lines.extend(examine())
    assert any("1, of which 1 failed" in line for line in lines)
    assert [line.split()[0] for line in lines if line.endswith("FAILED")] == ["output_loss"]
    assert [line[:30].strip() for line in lines if "earlier it hung" in line] == ["add_and_norm 40"]
    later = with_bugs()
    later.capability = 70
    later.checker.load()
    assert later.checker.verdicts == card.checker.verdicts
    assert [c.name for c, verdict in later.checker.verdicts.items() if verdict.fault] == [
        "output_loss"
    ]
