"""A whole run, from the name of a corpus to a scored model."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from minitransformer import pieces
from minitransformer.data.corpus import Corpus
from minitransformer.data.prepare import Prepared
from minitransformer.data.text import Pair
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.kernels.cpu.threads import blas_threads
from minitransformer.kernels.devices import Device
from minitransformer.messages import UserError, note
from minitransformer.pieces import Table
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import CONFIG, WEIGHTS, RunConfig, write_config
from minitransformer.search.scoring import Scores, score, with_paper_bleu
from minitransformer.training.checkpoints import Checkpoint, Checkpoints
from minitransformer.training.interruption import Interrupted
from minitransformer.training.loop import Loop
from minitransformer.training.parallel.ranks import Ranks, world
from minitransformer.training.planning.claim import claim, default_folder
from minitransformer.training.planning.estimates import announce_space, refuse_what_cannot_fit
from minitransformer.training.planning.plan import (
    DEFAULT_PRESET,
    Request,
    plan_new,
    plan_resumed,
    prepare_like_rank_0,
)
from minitransformer.training.step import Stepper
from minitransformer.training.steppers import choose_stepper

SAMPLES = 4


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, its test scores, and some test sentences translated."""

    folder: Path
    steps: int
    scores: Scores
    samples: list[Pair]


def train(
    data: str | Path | None = None,
    *,
    langs: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    resume: bool = False,
    own: Table | None = None,
    reference_ops: bool = False,
    device: str = "auto",
    encoding: str | None = None,
) -> Run:
    """Train a translator and score it: `minitransformer train`, with `settings` for `--set`.

    A new run defaults to the generated phrasebook, en-de, the small preset and seed 0; a resumed
    one to what it was begun with. `own` maps the names of pieces to versions to run in our place.
    Under mpiexec every rank calls this, and they train one model.
    """
    ranks = world()
    with ranks.together():
        changes = dict(settings or {}) | ({} if steps is None else {"steps": steps})
        location = str(data.expanduser().absolute()) if isinstance(data, Path) else data
        request = Request(location, langs, preset, changes, minutes, seed, encoding)
        chosen = ranks.open_device(device)
        table = chosen.table(own, reference_ops=reference_ops)
        if not ranks.leads:
            follow(ranks, chosen, table)
            return ranks.broadcast()

        if out is None:
            out = default_folder(f"{request.corpus().name}-{preset or DEFAULT_PRESET}", resume)
        folder = Path(out).expanduser()
        loop, corpus, prepared = fit(request, folder, resume, chosen, table, ranks)
        if not loop.finished:
            launcher = f"mpiexec -n {ranks.size} " if ranks.size > 1 else ""
            raise Interrupted(
                f"Stopped and saved at step {loop.progress.step}. To go on:\n"
                f"  {launcher}minitransformer train --resume --out {quoted(folder)}"
                + (" --reference-ops" if reference_ops else "")
                + ("   (and your --use, as before)" if own else "")
            )
        return ranks.broadcast(scored(loop, corpus, prepared))


def fit(
    request: Request, folder: Path, resume: bool, device: Device, table: Table, ranks: Ranks
) -> tuple[Loop, Corpus, Prepared]:
    """Train in a folder until the run is finished, and its model final, or until Ctrl-C."""
    with claim(folder, resume), pieces.using(table):
        loop, corpus, prepared = lead(ranks, device, table, request, folder, resume)
        if loop.finished:
            loop.write_final_model()
    return loop, corpus, prepared


def lead(
    ranks: Ranks, device: Device, table: Table, request: Request, folder: Path, resume: bool
) -> tuple[Loop, Corpus, Prepared]:
    """Prepare the data, tell any other ranks the plan, and train."""
    begun = (folder / CONFIG).exists()
    config, corpus, prepared = plan_resumed(request, folder) if begun else plan_new(request)
    refuse_what_cannot_fit(config.settings, device, ranks)
    start = last_checkpoint(folder)
    with open_stepper(config, device, table, ranks, request.architecture) as stepper:
        if not begun:  # before any other file, since only a config marks the folder as a run's
            write_config(folder, config, prepared.tokenizer)
        Checkpoints(folder).folder.mkdir(exist_ok=True)
        loop = Loop(folder, config, prepared, stepper, start, ranks)
        ranks.broadcast((folder, config, prepared.tokenizer.model, start))
        del start  # the stepper has its own copy
        if loop.finished:
            note(f"{folder}: already at step {loop.progress.step}.")
        else:
            if begun:  # it may have been given more steps, or other intervals
                write_config(folder, config, prepared.tokenizer)
            if resume:
                note(f"{folder}: resuming from step {loop.progress.step}.")
            size = f"{stepper.model.parameter_count():,} parameters"
            where = device.description + (f" with {ranks.size} ranks" if ranks.size > 1 else "")
            note(f"Training {config.preset} ({size}) on {where}, into {folder}.")
            announce_space(config, folder, stepper, ranks)
        loop.run()
    return loop, corpus, prepared


def follow(ranks: Ranks, device: Device, table: Table) -> None:
    """Take the same steps as rank 0, without touching the run's folder."""
    folder, config, tokenizer, start = ranks.broadcast()
    prepared = prepare_like_rank_0(config, Tokenizer(tokenizer))
    with pieces.using(table), open_stepper(config, device, table, ranks) as stepper:
        loop = Loop(folder, config, prepared, stepper, start, ranks)
        del start
        loop.run()
    if not loop.finished:
        raise Interrupted(f"Stopped at step {loop.progress.step}.")


@contextmanager
def open_stepper(
    config: RunConfig,
    device: Device,
    table: Table,
    ranks: Ranks,
    architecture: Architecture = TRANSFORMER,
) -> Iterator[Stepper]:
    settings = replace(config.settings, threads=config.settings.threads or ranks.cores)
    model = architecture.build(settings.model, config.seed)
    stepper = choose_stepper(model, settings, config.seed, device, table)
    with closing(stepper), blas_threads(settings.threads):
        yield stepper


def scored(loop: Loop, corpus: Corpus, prepared: Prepared) -> Run:
    test_set = f"{corpus.description}, {corpus.split_name('test')}"
    note(f"Translating {test_set} with beam {loop.settings.beam}.")
    sources, references = zip(*prepared.test, strict=True)
    outputs = loop.translator.translate(sources, name="test source")
    scores = score(outputs, references, test_set)
    if loop.config.data == "wmt14":  # where there is a figure of the paper's to set it beside
        scores = with_paper_bleu(scores, outputs, references, corpus.languages[1])
    samples = list(zip(sources, outputs, strict=True))[:SAMPLES]
    return Run(loop.folder, loop.progress.step, scores, samples)


def last_checkpoint(folder: Path) -> Checkpoint | None:
    checkpoint = Checkpoints(folder).latest()
    if checkpoint is None and (folder / WEIGHTS).exists():
        raise UserError(
            f"{folder} has a model but no checkpoint to resume from, and starting over would "
            "overwrite it. Choose another --out."
        )
    return checkpoint


def quoted(path: Path) -> str:
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
