"""Training and scoring each variation."""

import math
from functools import partial
from typing import Any

from minitransformer.experiments.ablations.variations import Variation, variations
from minitransformer.experiments.results import Row
from minitransformer.experiments.study import Study
from minitransformer.inference.scoring.evaluation import score_pairs
from minitransformer.messages import note
from minitransformer.training.reporting.progress import Diverged

DATA = {"quick": "phrasebook", "recorded": "multi30k", "paper": "wmt14"}
SEEDS = {"quick": (0, 1), "recorded": (0, 1, 2), "paper": (0, 1, 2)}
# What each size changes in the `base` preset. The small model keeps d_ff = 4 d_model.
RECORDED: dict[str, Any] = {
    "layers": 2,
    "d_model": 64,
    "d_ff": 256,
    "heads": 4,
    "vocab_size": 2000,
    "mixed_signs": True,
    "batch_tokens": 1024,
    "steps": 1000,
    "warmup": 300,
    "rate_scale": 1.0,
    "cooldown": 0.5,
    "save_every": 50,
}
QUICK = RECORDED | {"layers": 1, "d_model": 32, "d_ff": 64, "vocab_size": 1000, "max_length": 40}
QUICK |= {"batch_tokens": 512, "steps": 100, "warmup": 30, "rate_scale": 0.4, "save_every": 10}
RECIPES = {"quick": QUICK, "recorded": RECORDED, "paper": {}}
QUICK_ROWS = {"base", "heads-one", "no-scaling", "no-warmup", "no-cooldown", "averaging"}
QUICK_SENTENCES = 100


def measure(study: Study) -> None:
    chosen = [v for v in variations(study.size) if study.size != "quick" or v.name in QUICK_ROWS]
    for seed in SEEDS[study.size]:  # a whole table first, and then its error bars
        for variation in chosen:
            settings = RECIPES[study.size] | (variation.changes(study.size) or {})
            make = partial(train_and_score, study, variation, settings, seed)
            study.measure(f"{variation.name}-seed{seed}", settings, make)


def train_and_score(study: Study, variation: Variation, settings: Row, seed: int) -> Row:
    row: Row = {"variation": variation.name, "seed": seed}
    run = variation.against if variation.averaged else variation.name
    try:
        trained = study.train(
            f"{run}-seed{seed}",
            settings,
            preset="base",
            seed=seed,
            architecture=variation.architecture,
        )
    except Diverged:  # a result to report, not an error
        note(f"{variation.name} diverged with seed {seed}.")
        return row | {"diverged": True}
    loop = trained.loop
    if variation.averaged:  # even where it is worse, and the run has therefore not kept it
        loop.stepper.set_weights(loop.recorder.averaged()[1])
    elif last := loop.recorder.checkpoints.latest():
        loop.stepper.set_weights(last.weights)  # Table 3 scores the last checkpoint
    pairs = trained.prepared.val[: QUICK_SENTENCES if study.size == "quick" else None]
    return row | {
        "parameters": trained.translator.model.parameter_count(),
        "perplexity": round(math.exp(loop.task.validation_loss()), 3),
        "bleu": round(score_pairs(trained.translator, pairs, "validation").bleu, 2),
    }
