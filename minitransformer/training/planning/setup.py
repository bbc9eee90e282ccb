"""From a request to a Loop that is ready to run: data, model, kernels, stepper and folder."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from minitransformer import pieces
from minitransformer.data.batches import Pairs
from minitransformer.guard.probes import random_sentences
from minitransformer.kernels.cpu.threads import blas_threads
from minitransformer.kernels.devices import CPU, Device
from minitransformer.kernels.portability import device_for_code
from minitransformer.kernels.verify import verified, verified_two_passes
from minitransformer.language.recipe import LANGUAGE_MODEL
from minitransformer.language.text import the_same_text
from minitransformer.messages import UserError, note
from minitransformer.models.lora import add_adapters
from minitransformer.models.tokenizer import open_tokenizer
from minitransformer.pieces import Table
from minitransformer.runs import code
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import (
    CONFIG,
    PREFERENCES,
    WEIGHTS,
    RunConfig,
    adapted_folder,
    code_to_run,
    model_folder,
    new_model,
    read_config,
    refuse_another_model,
    write_config,
)
from minitransformer.runs.settings import TEACHER_SETTINGS
from minitransformer.training.checkpoints import Checkpoint, Checkpoints
from minitransformer.training.distillation import Teacher
from minitransformer.training.loop import Loop
from minitransformer.training.parallel.ranks import Ranks
from minitransformer.training.planning.chat_plan import (
    frozen_reference,
    plan_chat,
    the_same_chat,
    try_chat_losses,
)
from minitransformer.training.planning.estimates import announce_space, refuse_what_cannot_fit
from minitransformer.training.planning.fine_tuning import start_from
from minitransformer.training.planning.held_out import really_held_out, seen_after_training
from minitransformer.training.planning.own_code import (
    build_model,
    code_to_resume,
    refuse_unread_settings,
    with_record,
)
from minitransformer.training.planning.plan import (
    Request,
    lasting_name,
    plan_new,
    plan_resumed,
    prepare_like_rank_0,
)
from minitransformer.training.planning.teacher import open_teacher
from minitransformer.training.planning.text_plan import plan_text
from minitransformer.training.step import Stepper
from minitransformer.training.steppers import choose_stepper
from minitransformer.training.tasks import task_for


@contextmanager
def set_up(
    request: Request, folder: Path, device: Device, table: Table, ranks: Ranks
) -> Iterator[tuple[Loop, Any, Any]]:
    """Rank 0's part. Nothing is written until all that can be refused has been checked.

    Gives the loop, the corpus and its prepared data. A language model has no corpus.
    """
    request = of_the_runs_kind(request, folder)
    before = read_config(folder, request.architecture)[0] if (folder / CONFIG).exists() else None
    own = choose_code(request, folder, before)
    with pieces.only(table), pieces.using(own):
        config, corpus, prepared = plan(request, folder, resuming=before is not None)
        config = with_teacher(config, request)
        device, table = choose_device(config, request.architecture, device, ranks)
        teacher = open_teacher(config, request.architecture, device, table, request.trust_code)
        start, model = last_checkpoint(folder), build_model(config, request.architecture)
        if start is None or fits(start, model):  # or else the loop names the weight that differs
            refuse_another_model(folder, config, request.architecture, model)
        seen = seen_after_training(folder, config, prepared, resuming=before is not None)
        corpus, prepared = really_held_out(config, corpus, prepared, seen)
        first_weights, needs_first = None, config.lora or config.chat == PREFERENCES
        if config.init and (needs_first or not start):
            first = adapted_folder(folder, config) if needs_first else model_folder(config.init)
            start_from(first, model, bool(config.lora))
            first_weights = {name: weight.data for name, weight in model.all_weights().items()}
        reference = frozen_reference(config, first_weights)
        with pieces.only(pieces.own_pieces(pieces.stand_ins())):
            config = with_record(config, own, model, request.architecture)
        if config.lora:  # after the record, which is of the model that they are merged into
            add_adapters(model, config.lora, config.seed)
        table = verified(table, model, device.xp, training=True)
        if config.settings.consistency:
            table = verified_two_passes(table)

    with open_stepper(model, config, device, table, ranks, teacher) as stepper:
        task = task_for(config, prepared, stepper, reference)
        loop = Loop(folder, config, task, stepper, start, ranks)
        # A finished run is only scored, unless its final model is now to be chosen differently.
        was_finished = before is not None and loop.progress.is_finished(before)
        if before and loop.finished and not (was_finished and same_choice(before, config)):
            loop.recorder.write_final_model()
        if not (was_finished and loop.finished and same_choice(before or config, config)):
            code.write_copy(folder, own)
            write_config(folder, config, prepared.tokenizer)
            seen.write(folder)
        Checkpoints(folder).folder.mkdir(exist_ok=True)
        tokenizer, how = prepared.tokenizer.model, (device.name, set(table), request.trust_code)
        ranks.broadcast((folder, config, tokenizer, start, first_weights, *how))
        del start, first_weights  # the stepper has its own copy
        announce(loop, resuming=before is not None)
        yield loop, corpus, prepared


@contextmanager
def set_up_follower(device: Device, table: Table, ranks: Ranks) -> Iterator[Loop]:
    """Another rank's part: the same model and steps, without writing to the run's folder."""
    folder, config, tokenizer, start, first_weights, where, names, trust_code = ranks.broadcast()
    if where != device.name:  # rank 0 found that the user's code needs the CPU
        device, table = CPU, CPU.table(pieces.own_pieces(table))
    trusted = {
        name: entry for name, entry in config.code.items() if name not in pieces.own_pieces(table)
    }
    with pieces.only(table), pieces.using(code.load_copy(folder, trusted)):
        is_text = config.architecture == LANGUAGE_MODEL.name
        again = the_same_chat if config.chat else the_same_text if is_text else prepare_like_rank_0
        prepared = again(config, open_tokenizer(tokenizer))
        architecture = LANGUAGE_MODEL if is_text else TRANSFORMER
        model = build_model(config, architecture)
        teacher = open_teacher(config, architecture, device, pieces.stand_ins(), trust_code)
        if first_weights:
            model.load(first_weights)
        reference = frozen_reference(config, first_weights)
        if config.lora:
            add_adapters(model, config.lora, config.seed)
        table = {name: function for name, function in pieces.stand_ins().items() if name in names}
    with open_stepper(model, config, device, table, ranks, teacher) as stepper:
        task = task_for(config, prepared, stepper, reference)
        loop = Loop(folder, config, task, stepper, start, ranks)
        del start, first_weights
        yield loop


def of_the_runs_kind(request: Request, folder: Path) -> Request:
    """A language model resumes without --text, as a translator does without --data."""
    if request.data or request.architecture is not TRANSFORMER or not (folder / CONFIG).exists():
        return request
    is_text = read_config(folder, None)[0].architecture == LANGUAGE_MODEL.name
    return replace(request, architecture=LANGUAGE_MODEL) if is_text else request


def plan(request: Request, folder: Path, resuming: bool) -> tuple[RunConfig, Any, Any]:
    is_chat = bool(read_config(folder, None)[0].chat) if resuming else request.chat is not None
    if (request.text if is_chat else request.chat) is not None:
        begun, given = ("--chat", "--text") if is_chat else ("--text", "--chat")
        raise UserError(
            f"{folder} was begun with {begun}, so it cannot resume with {given}. To go on from its "
            "weights, start a new run with --init and another --out."
        )
    if is_chat:
        config, records = plan_chat(request, folder, resuming)
        return config, None, records
    if unused := sorted(request.changes.keys() & {"dpo", "dpo_beta"}):
        raise UserError(f"{unused[0]} is for --chat. Leave it out.")
    if request.architecture is LANGUAGE_MODEL:
        config, text = plan_text(request, folder, resuming)
        return config, None, text
    return plan_resumed(request, folder) if resuming else plan_new(request)


def with_teacher(config: RunConfig, request: Request) -> RunConfig:
    """A resumed run may be told where its teacher is now."""
    if config.teacher is None and (unused := sorted(request.changes.keys() & TEACHER_SETTINGS)):
        raise UserError(f"{unused[0]} is for --teacher. Leave it out.")
    return replace(config, teacher=lasting_name(request.teacher) or config.teacher)


def choose_code(request: Request, folder: Path, before: RunConfig | None) -> Table:
    if before:
        own = code_to_resume(folder, before, request.own, request.trust_code)
    elif request.init is not None:
        first = model_folder(request.init)
        config = read_config(first, request.architecture)[0]
        own = code_to_run(first, config, request.own, request.trust_code, may_differ=True)
    else:
        own = request.own
    refuse_unread_settings(request.changes, own)
    code.files_of(own)  # which refuses two files of one name
    return own


def choose_device(
    config: RunConfig, architecture: Architecture, device: Device, ranks: Ranks
) -> tuple[Device, Table]:
    """The device on which the pieces in force can train and validate, and its table."""
    settings = config.settings

    def try_a_step(model: Any, device: Device) -> None:
        sentences = random_sentences(settings.vocab_size, 2, 3)
        table = pieces.stand_ins()
        teacher = Teacher(model, table) if config.teacher else None  # any will do, for the loss
        stepper = Stepper(model, settings, config.seed, device, table, teacher)
        stepper(Pairs(sentences, sentences), 1, 1e-3)

    refuse_what_cannot_fit(config, device, ranks)
    build = partial(new_model, config, architecture)
    trials = try_a_step, *architecture.trials, *([try_chat_losses] if config.chat else [])
    chosen, table = device_for_code(device, pieces.stand_ins(), build, trials)
    if chosen is not device:
        refuse_what_cannot_fit(config, chosen, ranks)
    return chosen, table


def fits(checkpoint: Checkpoint, model: Any) -> bool:
    shapes = {name: weight.shape for name, weight in model.all_weights().items()}
    return shapes == {name: array.shape for name, array in checkpoint.weights.items()}


def same_choice(before: RunConfig, now: RunConfig) -> bool:
    a, b = before.settings, now.settings
    return (a.average, a.save_every, a.keeps_best) == (b.average, b.save_every, b.keeps_best)


@contextmanager
def open_stepper(
    model: Any,
    config: RunConfig,
    device: Device,
    table: Table,
    ranks: Ranks,
    teacher: Teacher | None,
) -> Iterator[Stepper]:
    settings = replace(config.settings, threads=config.settings.threads or ranks.cores)
    with pieces.only(table):
        stepper = choose_stepper(model, settings, config.seed, device, table, teacher)
        with closing(stepper), blas_threads(settings.threads):
            yield stepper


def last_checkpoint(folder: Path) -> Checkpoint | None:
    checkpoints = Checkpoints(folder)
    checkpoint = checkpoints.latest()
    # A short run that was killed in its only save has weights, and perhaps a model, but no state.
    if checkpoint is None and (folder / WEIGHTS).exists() and not checkpoints.was_cut_short():
        raise UserError(
            f"{folder} has a model but no checkpoint to resume from, and starting over would "
            "overwrite it. Choose another --out."
        )
    return checkpoint


def announce(loop: Loop, resuming: bool) -> None:
    folder, config, stepper, ranks = loop.folder, loop.config, loop.stepper, loop.ranks
    if loop.finished:
        note(f"{folder}: already at step {loop.progress.step}.")
        return
    if resuming:
        note(f"{folder}: resuming from step {loop.progress.step}.")
    size = f"{stepper.model.parameter_count():,} parameters"
    weights = stepper.model.all_weights().values()
    if frozen := sum(weight.data.size for weight in weights if not weight.requires_grad):
        size += f", and {frozen:,} frozen"
    where = stepper.device.description + (f" with {ranks.size} ranks" if ranks.size > 1 else "")
    what = f"Fine-tuning {config.init}" if config.init else f"Training {config.preset}"
    note(f"{what} ({size}) on {where}, into {folder}.")
    if stepper.teacher:
        note(f"Its teacher is {config.teacher} ({stepper.teacher.size:,} parameters).")
    announce_space(config, folder, stepper, ranks, loop.task.longest)
