"""Worker processes compute the bits that threads do, and only ever with the user's code."""

import errno
import gc
import os
import signal
import subprocess
import sys
import weakref
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import minitransformer
from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu import loss as loss_kernel
from minitransformer.kernels.cpu.threads import Team
from minitransformer.kernels.devices import CPU
from minitransformer.language import LanguageModel
from minitransformer.nn import Transformer
from minitransformer.nn.layers import FeedForward
from minitransformer.runs.settings import Settings
from minitransformer.training import step as step_module
from minitransformer.training.parallel import processes, shared_memory
from minitransformer.training.parallel.fingerprint import differing_global, fingerprint
from minitransformer.training.parallel.processes import ProcessStepper
from minitransformer.training.parallel.ranks import ALONE
from minitransformer.training.parallel.threads import ShardedStepper
from minitransformer.training.planning.estimates import memory_needed
from minitransformer.training.planning.memory import weight_bytes
from minitransformer.training.steppers import choose_stepper

SETTINGS = Settings(
    vocab_size=30, layers=1, d_model=8, d_ff=8, heads=2, micro_tokens=20, weight_decay=0.1, clip=1
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and shared memory")


def batch(step, sentences=11):
    rng = np.random.default_rng(step)
    sides = [[rng.integers(2, 30, rng.integers(1, 9)).tolist() for _ in range(sentences)]]
    return Pairs(sides[0], sides[0][::-1])


def opened(kind, shards=2, table=None, prepare=lambda model: None, build=Transformer):
    model, table = build(SETTINGS.model), CPU.table() if table is None else table
    prepare(model)
    return closing(kind(model, SETTINGS, 0, CPU, table, Team(shards, shards)))


def assert_same_steps(stepper, threads, steps, sentences=11):
    for step in steps:
        losses = [each(batch(step, sentences), step, 0.01) for each in (stepper, threads)]
        assert losses[0].tobytes() == losses[1].tobytes()
        assert stepper.weights.tobytes() == threads.weights.tobytes()


@pytest.mark.parametrize("reference_ops", [False, True])
def test_threads_then_workers_give_the_bits_of_threads(reference_ops, capsys):
    def prepare(model):
        model.encoder[0].feed_forward.freeze()

    how = 3, CPU.table(reference_ops=reference_ops), prepare
    with opened(ProcessStepper, *how) as stepper, opened(ShardedStepper, *how) as threads:
        assert_same_steps(stepper, threads, [1])
        stepper.start_workers(wait=True)
        assert_same_steps(stepper, threads, [2], sentences=2)
        assert stepper.workers_in_use == 1  # an empty shard proves nothing about the other
        assert_same_steps(stepper, threads, [3])

        halved = {name: weight.data / 2 for name, weight in stepper.model.all_weights().items()}
        for each in stepper, threads:
            each.set_weights(halved)
        stepper.workers[1].model = stepper.workers[2].model = None  # so no thread can stand in
        assert_same_steps(stepper, threads, [4, 5])
        assert stepper.workers_in_use == 2
    assert not capsys.readouterr().err


def test_a_language_model_s_workers_give_the_bits_of_threads(capsys):
    with (
        opened(ProcessStepper, build=LanguageModel) as stepper,
        opened(ShardedStepper, build=LanguageModel) as threads,
    ):
        stepper.start_workers(wait=True)
        assert_same_steps(stepper, threads, [1, 2])
        assert stepper.workers_in_use == 1
    assert not capsys.readouterr().err


def test_closing_ends_the_workers_and_frees_the_memory():
    with opened(ProcessStepper, prepare=lambda model: model.encoder[0].freeze()) as stepper:
        stepper(batch(1), 1, 0.01)
        stepper.start_workers()  # and no waiting for them
        [worker], memory = stepper.processes.values(), weakref.ref(stepper.block.bytes)
        before = {name: w.data.copy() for name, w in stepper.model.all_weights().items()}
    gc.collect()

    assert worker.process.returncode is not None
    assert memory() is None
    np.testing.assert_equal({n: w.data for n, w in stepper.model.all_weights().items()}, before)


def test_a_short_run_starts_no_process(monkeypatch):
    monkeypatch.setattr(processes, "START_AFTER_SECONDS", 1000)
    with opened(ProcessStepper) as stepper:
        stepper(batch(1), 1, 0.01)
        assert not stepper.processes

        stepper.seconds = 1000
        stepper(batch(2), 2, 0.01)
        assert stepper.processes


def test_a_dead_worker_s_shard_is_done_again(capsys):
    with opened(ProcessStepper) as stepper, opened(ShardedStepper) as threads:
        stepper.start_workers(wait=True)
        assert_same_steps(stepper, threads, [1])
        stepper.processes[1].process.kill()
        stepper.shard_gradients[1][:] = 7  # as if it died half way

        assert_same_steps(stepper, threads, [2, 3])
        assert not stepper.processes
    assert capsys.readouterr().err.count("a worker ended") == 1


def test_an_error_in_a_worker_is_raised_in_the_caller():
    with opened(ProcessStepper) as stepper:
        stepper.start_workers(wait=True)
        stepper(batch(1), 1, 0.01)

        with pytest.raises(IndexError):
            stepper(Pairs([[2, 1], [2, 1]], [[2, 1], [99, 1]]), 2, 0.01)


def test_a_worker_with_another_gradient_is_not_used(capsys):
    with opened(ProcessStepper) as stepper, opened(ShardedStepper) as threads:
        stepper.start_workers(wait=True)
        for each in stepper, threads:
            each.workers[1].seed = 1  # which the worker does not hear of

        assert_same_steps(stepper, threads, [1, 2])
        assert not stepper.processes
    assert "gradient differed" in capsys.readouterr().err


@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_patch_runs_for_every_shard_though_it_changes_no_result(
    steps_before, monkeypatch, capsys
):
    original, calls = step_module.accumulate_gradients, []
    with opened(ProcessStepper) as stepper:
        stepper.start_workers(wait=True)
        for step in range(steps_before):
            stepper(batch(step), step, 0.01)
        monkeypatch.setattr(
            step_module, "accumulate_gradients", lambda *args: calls.append(1) or original(*args)
        )
        for step in 3, 4:
            stepper(batch(step), step, 0.01)

    assert len(calls) == 4
    assert "training.step.accumulate_gradients" in capsys.readouterr().err


def test_a_piece_of_an_enclosing_block_runs_for_every_shard():
    shards = set()

    def keep_mask(like, rate, key):
        shards.add(key.micro_batch % 2)
        return np.ones(like.shape, bool)

    with opened(ProcessStepper) as stepper:
        stepper.start_workers(wait=True)
        stepper(batch(1), 1, 0.01)
        with pieces.using({"keep_mask": keep_mask}):
            stepper(batch(2), 2, 0.01)

    assert shards == {0, 1}


@pytest.mark.parametrize(
    ("owner", "name", "value", "found"),
    [
        (Tensor, "backward", lambda self: None, "Tensor"),
        (Tensor, "__abs__", lambda self: None, "Tensor"),
        (Tensor, "shape", property(lambda self: ()), "Tensor"),
        (loss_kernel.output_loss, "__code__", (lambda: None).__code__, "output_loss"),
        (processes, "FEWEST_CORES", 5, "FEWEST_CORES"),
        (np, "tanh", np.sin, "numpy.tanh"),
    ],
)
def test_the_fingerprint_sees_a_change(owner, name, value, found, monkeypatch):
    before = fingerprint([Tensor.__module__, loss_kernel.__name__, processes.__name__, "numpy"])
    assert differing_global(before) == ""

    monkeypatch.setattr(owner, name, value, raising=False)

    assert differing_global(before).endswith(found)


def tie(model):
    model.decoder[0].around_self = model.encoder[0].around_self


def move_the_last_position(model):
    model.embedding.places = Tensor(model.embedding.places.data.astype(np.float32))
    model.embedding.places.data[-1] += 1  # which no short batch would show


@pytest.mark.parametrize("prepare", [tie, move_the_last_position])
def test_a_model_that_a_worker_would_build_otherwise_stays_on_threads(prepare, capsys):
    with opened(ProcessStepper, prepare=prepare) as stepper:
        stepper.start_workers(wait=True)
        stepper(batch(1), 1, 0.01)

        assert not stepper.processes
    assert "is not the same in a new process" in capsys.readouterr().err


def chosen(monkeypatch, cores=8, threads=8, own=None, model=None, **changes):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    settings = replace(SETTINGS, threads=threads, **changes)
    model = model or Transformer(settings.model)
    with closing(choose_stepper(model, settings, 0, CPU, CPU.table(own))) as stepper:
        return stepper


def test_processes_are_for_many_cores_and_the_library_s_own_shards(monkeypatch):
    class Mine(FeedForward):
        pass

    def kind(**how):
        return type(chosen(monkeypatch, **how))

    changed = Transformer(SETTINGS.model)
    changed.encoder[0].feed_forward.__class__ = Mine

    assert kind() is kind(own={"adam_update": print}) is ProcessStepper
    assert kind(cores=2) is kind(threads=2) is kind(d_model=512) is ShardedStepper
    assert kind(own={"relu": print}) is kind(own={"accumulate_gradients": print}) is ShardedStepper
    assert kind(model=changed) is ShardedStepper
    assert kind(model=LanguageModel(SETTINGS.model)) is ProcessStepper
    assert kind(model=LanguageModel(SETTINGS.model), own={"causal_stack": print}) is ShardedStepper


def test_the_estimate_counts_the_workers(monkeypatch):
    more, less = (memory_needed(chosen(monkeypatch, cores), ALONE) for cores in (8, 2))

    assert more - less == pytest.approx(7 * (processes.WORKER_BYTES + weight_bytes(SETTINGS)))


@posix
def test_too_little_shared_memory_gives_threads(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)

    assert type(chosen(monkeypatch)) is ShardedStepper
    assert "too little shared memory" in capsys.readouterr().err


@posix
def test_shared_memory_without_memfd_as_on_macos(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setattr(shared_memory.secrets, "token_hex", lambda _: f"test-{os.getpid()}")
    with opened(ProcessStepper) as stepper, opened(ShardedStepper) as threads:
        stepper.start_workers(wait=True)
        assert_same_steps(stepper, threads, [1, 2])

        assert stepper.workers_in_use == 1
        assert not Path(f"/dev/shm/test-{os.getpid()}").exists()


UNGUARDED = """
import os, signal, sys
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu.threads import Team
from minitransformer.kernels.devices import CPU
from minitransformer.language import LanguageModel
from minitransformer.nn import Transformer
from minitransformer.runs.settings import Settings
from minitransformer.training.interruption import stop_requests
from minitransformer.training.parallel.processes import ProcessStepper

open("runs.txt", "a").write("ran")
s = Settings(vocab_size=30, layers=1, d_model=8, d_ff=8, heads=2)
stepper = ProcessStepper(Transformer(s.model), s, 0, CPU, CPU.table(), Team(2, 2))
stepper.block.descriptors += (int(sys.argv[1]),)  # the worker holds it open until it ends
stepper.start_workers(wait=True)
with stop_requests():
    os.killpg(0, signal.SIGINT)  # as a terminal does on Ctrl-C
    stepper(Pairs([[2, 1]] * 2, [[3, 1]] * 2), 1, 0.01)
print(stepper.workers_in_use, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@posix
def test_workers_of_an_unguarded_script_miss_ctrl_c_and_end_with_it(tmp_path):
    import select

    (tmp_path / "script.py").write_text(UNGUARDED, encoding="utf-8")
    ours, theirs = os.pipe()
    result = subprocess.run(
        [sys.executable, "script.py", str(theirs)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(minitransformer.__file__).parents[1])},
        capture_output=True,
        start_new_session=True,
        pass_fds=[theirs],
        timeout=120,
    )
    os.close(theirs)
    worker_ended = select.select([ours], [], [], 120)[0]
    os.close(ours)

    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGKILL, b"1\n", b"")
    assert (tmp_path / "runs.txt").read_text(encoding="utf-8") == "ran"
    assert worker_ended
