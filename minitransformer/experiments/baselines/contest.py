"""The runs: every model's trials, then every model's final run with each seed."""

import math
import os
from dataclasses import asdict
from functools import partial
from typing import Any

from minitransformer.data.batches import Batches
from minitransformer.experiments.baselines.flops import spending
from minitransformer.experiments.baselines.recipe import (
    CONTENDERS,
    FINALISTS,
    TERMS,
    Contender,
    Stage,
)
from minitransformer.experiments.results import Row
from minitransformer.experiments.study import Study
from minitransformer.inference.scoring.evaluation import score_pairs
from minitransformer.messages import UserError
from minitransformer.optim import learning_rate
from minitransformer.training.planning.plan import Request, plan_new
from minitransformer.training.reporting.metrics import read_metrics
from minitransformer.training.reporting.progress import Diverged


def measure(study: Study) -> None:
    terms = TERMS[study.size]

    def run(
        model: Contender, label: str, stage: Stage, rate: float | None, seed: int
    ) -> Row | None:
        key = f"{model.name}-{label}"
        # The predecessors' own ops have no 16-bit kernels, so all models use float32.
        settings = terms.settings | model.shapes[study.size] | {"precision": "float32"}
        recipe = {"settings": settings, "peak_rate": rate, **asdict(stage)}
        make = partial(train, study, key, model, settings, stage, rate, seed)
        return study.measure(key, recipe, make)

    def tune(model: Contender) -> float | None:
        if terms.trial is None:
            return terms.peak_rates[0]
        trial, seed = terms.trial, terms.seeds[0]
        return best_rate([run(model, f"trial-{r}", trial, r, seed) for r in terms.peak_rates])

    rates = {model.architecture.name: tune(model) for model in CONTENDERS}
    finalists = [model for model in FINALISTS if study.size in model.shapes]
    for seed in terms.seeds:  # a whole table first, and then its error bars
        label = "final" if len(terms.seeds) == 1 else f"final-seed{seed}"
        for model in finalists:
            run(model, label, terms.final, rates[model.architecture.name], seed)


def best_rate(trials: list[Row | None]) -> float | None:
    """By validation loss. None while a trial is missing, or if all of them diverged."""
    sound = [row for row in trials if row and not row["diverged"]]
    if None in trials or not sound:
        return None
    return float(min(sound, key=lambda row: row["val_loss"])["peak_rate"])


def schedule(stage: Stage, steps: int, peak_rate: float, d_model: int) -> dict[str, Any]:
    """The settings that fit the preset's schedule to this many steps and this peak."""
    warmup, every = math.ceil(steps * stage.warmup), math.ceil(steps / stage.validations)
    scale = peak_rate / learning_rate(warmup, d_model, warmup)
    return {"steps": steps, "warmup": warmup, "rate_scale": scale, "validate_every": every}


def cpu_seconds() -> float:
    """Of this process, and of any workers that it has waited for."""
    return sum(os.times()[:4])


def train(
    study: Study,
    key: str,
    contender: Contender,
    settings: dict[str, Any],
    stage: Stage,
    peak_rate: float | None,
    seed: int,
) -> Row:
    terms, architecture = TERMS[study.size], contender.architecture
    if peak_rate is None:
        raise UserError(
            f"{key} takes its rate from the {architecture.name} trials, which are unfinished or "
            f"all diverged. To finish them, use --only {architecture.name}-trial."
        )
    request = Request(
        study.corpus, study.langs, terms.preset, settings, None, seed, study.encoding, architecture
    )
    config, _, data = plan_new(request)
    batches = Batches(data.source, data.target, config.settings.batch_tokens, seed)
    spent = list(spending(contender.products, config.settings, batches, stage.flops))
    settings = settings | schedule(stage, len(spent), peak_rate, config.settings.d_model)
    row: Row = {"model": contender.name, "final": stage is terms.final, "peak_rate": peak_rate}
    row |= {"steps": len(spent), "flops": spent[-1], "diverged": False}

    resumed, began = (study.folder / "runs" / key).exists(), cpu_seconds()
    try:
        trained = study.train(
            key, settings, preset=terms.preset, seed=seed, architecture=architecture
        )
    except Diverged:
        return row | {"diverged": True}
    # What an earlier process spent on the run is not known.
    row["cpu_seconds"] = None if resumed else round(cpu_seconds() - began, 1)
    validated = [each for each in read_metrics(trained.loop.folder) if "val_loss" in each]
    row["val_loss"] = round(validated[-1]["val_loss"], 4)
    if not row["final"]:
        return row  # a trial never sees the test set

    test_set, translator = trained.corpus.split_name("test"), trained.translator
    scores = score_pairs(translator, data.test[: terms.test_sentences], test_set)
    row |= {"parameters": translator.model.parameter_count(), "beam": translator.settings.beam}
    row |= {"bleu": round(scores.bleu, 2), "bleu_signature": scores.bleu_signature}
    row |= {"test_set": test_set, "test_sentences": scores.sentences}
    row["curve"] = {
        "flops": [spent[each["step"] - 1] for each in validated],
        "val_loss": [round(each["val_loss"], 4) for each in validated],
    }
    return row
