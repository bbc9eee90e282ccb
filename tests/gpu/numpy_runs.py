"""A learner's answers on the real CuPy, through each way in. Run as dry_run.py is."""

import io
import tempfile
from contextlib import redirect_stderr
from functools import cache, partial
from pathlib import Path

from minitransformer import UserError, load_code, pieces, train
from minitransformer.course.catalog import entries
from minitransformer.course.solutions import solution_source
from minitransformer.inference.translator import Translator
from minitransformer.language.generator import TextGenerator
from minitransformer.language.recipe import LANGUAGE_MODEL
from minitransformer.runs.architecture import TRANSFORMER
from minitransformer.runs.folder import read_config
from minitransformer.training.parallel.ranks import ALONE
from minitransformer.training.planning.setup import choose_device
from minitransformer.training.reporting.metrics import Metrics
from tests.gpu.dry_run import main
from tests.toys import QUICK, TEXT_RUN, VERSES, write_counting

ANSWERS = Path(__file__).with_name("numpy_answers.py")
TRAINING = ["smoothed_targets", "causal_mask", "softmax", "relu", "clip_norm", "extend_cache"]
DECODING = ["causal_mask", "softmax", "extend_cache"]


def trained(name, kind="translator", **options):
    if kind == "text":
        return train(
            text=folder() / "text.txt", out=folder() / name, steps=1, settings=TEXT_RUN, **options
        )
    settings = QUICK | {"clip": 1}
    return train(folder() / "data", out=folder() / name, steps=1, settings=settings, **options)


@cache
def temporary():
    return tempfile.TemporaryDirectory()


@cache
def folder():
    path = Path(temporary().name)
    write_counting(path / "data")
    (path / "text.txt").write_text(VERSES, encoding="utf-8")
    return path


@cache
def run_of(kind):
    return trained(kind, kind, device="cpu").folder


def training(own, device):
    run = trained(f"{device} {' '.join(own)}", own=own, device=device)
    return (run.folder / "model.safetensors").read_bytes()


def translating(own, device):
    return Translator.load(run_of("translator"), own=own, device=device).translate(["one two"])


def generating(own, device):
    return TextGenerator.load(run_of("text"), own=own, device=device).generate("one", 3)


def on_each_device(_, use, name):
    own, result = load_code(ANSWERS, [name]), {}
    with redirect_stderr(io.StringIO()) as notes:
        result["as on the CPU"] = use(own, "auto") == use(own, "cpu")
    try:
        use(own, "cuda")
    except UserError as error:
        result["refusal"] = str(error)
    return result | {"notes": notes.getvalue()}


def solutions(device, kind):
    """Every exercise's solution at once, for training and then for decoding."""
    own = {}
    for entry in entries():
        if (exercise := entry.load()).pieces:
            (path := folder() / f"{entry.name}_solved.py").write_text(
                solution_source(exercise), encoding="utf-8"
            )
            own |= load_code(path, exercise.pieces)
    architecture = LANGUAGE_MODEL if kind == "text" else TRANSFORMER
    config, _ = read_config(run_of(kind), architecture)
    with pieces.only(own):
        chosen, _ = choose_device(config, architecture, device, ALONE)
        model = architecture.build(config.settings.model, 0)
        model.flatten(device.xp)
        for trial in architecture.trials:  # one that failed on both devices would show nothing
            trial(model, device)
    return {"pieces": len(own), "device": chosen.name}


def scenarios():
    for use, names in [(training, TRAINING), (translating, DECODING), (generating, DECODING)]:
        for name in names:
            yield f"{use.__name__} {name}", partial(on_each_device, use=use, name=name)
    for kind in ("translator", "text"):
        yield f"solutions {kind}", partial(solutions, kind=kind)
    yield "cleaning up", lambda _: temporary().cleanup()


if __name__ == "__main__":
    Metrics.draw = lambda self: None
    main(scenarios())
