"""How much of each head's attention goes to a job's keys, and how much would by chance."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from minitransformer.data.phrasebook import Example
from minitransformer.experiments.heads.naming import all_heads
from minitransformer.experiments.heads.tracing import Sample, weights_by_sentence
from minitransformer.experiments.heads.truth import grammatical_jobs, positional_jobs
from minitransformer.experiments.results import Row
from minitransformer.inference.translator import Translator


class Tally:
    """One job's sums over sentences. A query counts only if the job has some key for it.

    share      the weight on the wanted keys
    even       the same for a head that spreads its weight evenly over the keys it may read
    shuffled   the same if the head's patterns were permuted at random among the sentences of
               equal lengths: the most that position alone can explain
    """

    def __init__(self, causal: bool) -> None:
        self.causal, self.queries = causal, 0
        self.hits, self.even_hits = np.zeros(()), 0.0
        self.by_shape: dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]] = {}

    def add(self, weights: np.ndarray, wanted: np.ndarray) -> None:
        """weights: (..., queries, keys), wanted: (queries, keys)"""
        queries, keys = wanted.shape
        readable = np.arange(1, queries + 1) if self.causal else keys
        self.queries += int(wanted.any(axis=1).sum())
        self.hits = self.hits + weights[..., wanted].sum(axis=-1)
        self.even_hits += float((wanted.sum(axis=1) / readable).sum())
        self.by_shape.setdefault(wanted.shape, []).append((weights, wanted))

    @property
    def share(self) -> np.ndarray:
        return self.hits / self.queries

    @property
    def even(self) -> float:
        return self.even_hits / self.queries

    @property
    def shuffled(self) -> np.ndarray:
        # Averaged over all permutations, each sentence gets the mean pattern.
        hits = np.zeros(())
        for group in self.by_shape.values():
            weights, wanted = zip(*group, strict=True)
            hits = hits + (np.mean(weights, axis=0) * np.sum(wanted, axis=0)).sum(axis=(-2, -1))
        return hits / self.queries


def measure_patterns(translator: Translator, sample: Sample, truth: Sequence[Example] = ()) -> Row:
    """{kind: {job: figures}}. `truth` has the sample's examples, if it is of the phrasebook."""
    tallies: dict[tuple[str, str], Tally] = {}
    for index, weights in enumerate(weights_by_sentence(translator, sample)):
        source, target = sample.sources[index], sample.targets[index]
        jobs = positional_jobs(len(source), len(target))
        if truth:
            spell = translator.tokenizer.pieces
            jobs |= grammatical_jobs(truth[index], spell(source), spell(target))
        for (kind, job), wanted in jobs.items():
            tallies.setdefault((kind, job), Tally(kind == "decoder")).add(weights[kind], wanted)

    row: Row = defaultdict(dict)
    for (kind, job), tally in tallies.items():
        if not tally.queries:
            continue
        names = [str(head) for head in all_heads(translator.model) if head.kind == kind]
        figures = {"share": tally.share}
        if (kind, job) not in positional_jobs(1, 1):  # for those, shuffling changes nothing
            figures["shuffled"] = tally.shuffled
        row[kind][job] = {"queries": tally.queries, "even": round(tally.even, 4)} | {
            name: dict(zip(names, values.astype(float).round(4).ravel().tolist(), strict=True))
            for name, values in figures.items()
        }
    return dict(row)
