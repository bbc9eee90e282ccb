"""Which models are measured at each size, and on which sentences."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from minitransformer.data.corpora import open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.data.phrasebook import Example, examples
from minitransformer.experiments.heads.algebra import measure_algebra
from minitransformer.experiments.heads.patterns import measure_patterns
from minitransformer.experiments.heads.removal import measure_removal
from minitransformer.experiments.heads.tracing import Sample
from minitransformer.experiments.results import Row
from minitransformer.experiments.study import Study
from minitransformer.inference.translator import Translator

DATA = {"quick": "phrasebook", "recorded": "phrasebook"}
SHIPPED = "shipped"
T = TypeVar("T")


@dataclass(frozen=True)
class Size:
    settings: Mapping[str, Any]  # changes to the small preset
    seeds: int
    sentences: int  # of the validation split, at most
    searched: int  # of those, how many are translated again after each removal, at most
    shipped: bool  # whether to measure the shipped model too, which needs Multi30k


SIZES = {
    "quick": Size(
        {"layers": 1, "d_model": 48, "d_ff": 64, "heads": 2, "vocab_size": 1200}
        | {"steps": 100, "batch_tokens": 512, "warmup": 20, "rate_scale": 0.5},
        seeds=1,
        sentences=100,
        searched=25,
        shipped=False,
    ),
    # The model of a bare `minitransformer train`, at half its width.
    "recorded": Size(
        {"d_model": 64, "d_ff": 128, "rate_scale": 0.6},
        seeds=3,
        sentences=1024,
        searched=256,
        shipped=True,
    ),
}


class Subject(NamedTuple):
    translator: Translator
    sample: Sample
    truth: Sequence[Example]
    searched: Sample


def evenly(items: Sequence[T], most: int) -> Sequence[T]:
    """Evenly spaced, in case they are sorted."""
    return items[:: math.ceil(len(items) / most)]


def measure(study: Study) -> None:
    size = SIZES[study.size]

    def subject(translator: Translator, corpus: Corpus, has_truth: bool) -> Subject:
        pairs = evenly(list(corpus.pairs("val")), size.sentences)
        truth = evenly(examples("val"), size.sentences) if has_truth else ()
        searched = Sample.of(translator, evenly(pairs, size.searched))
        return Subject(translator, Sample.of(translator, pairs), truth, searched)

    def trained(seed: int) -> Subject:
        run = study.train(f"seed{seed}", size.settings, seed=seed)
        # The grammar's alignments run from English to German.
        has_truth = study.corpus == "phrasebook-1" and run.corpus.languages[0] == "en"
        return subject(run.translator, run.corpus, has_truth)

    def shipped() -> Subject:
        return subject(Translator.load(device=study.device.name), open_corpus("multi30k"), False)

    counts = {"sentences": size.sentences, "searched": size.searched}
    for seed in range(size.seeds):
        recipe = {"settings": size.settings, "seed": seed, **counts}
        measure_model(study, f"seed{seed}", recipe, partial(trained, seed))
    if size.shipped:
        measure_model(study, SHIPPED, counts, shipped)


def measure_model(study: Study, name: str, recipe: Row, obtain: Callable[[], Subject]) -> None:
    """The model is trained or opened only if one of its measurements is still to be made."""
    get, matrices = cache(obtain), study.folder / "circuits" / f"{name}.safetensors"
    parts: dict[str, Callable[[], Row]] = {
        "patterns": lambda: measure_patterns(get().translator, get().sample, get().truth),
        "algebra": lambda: measure_algebra(get().translator, get().sample, matrices),
        "zeroed": lambda: measure_removal(get().translator, get().searched, to_mean=False),
        "averaged": lambda: measure_removal(get().translator, get().searched, to_mean=True),
    }
    for part, make in parts.items():
        study.measure(f"{name}-{part}", recipe, make)
