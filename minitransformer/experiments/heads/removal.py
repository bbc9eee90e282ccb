"""Head ablation: the BLEU lost without some heads. Nothing is retrained."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from minitransformer.backend import Array
from minitransformer.experiments.heads.naming import Head, all_heads, sublayer_of, sublayers
from minitransformer.experiments.heads.tracing import Sample, visits
from minitransformer.experiments.results import Row
from minitransformer.inference.attention.weight_arrays import KINDS
from minitransformer.inference.translator import Translator
from minitransformer.nn import Transformer
from minitransformer.search.scoring import bleu


def without(
    translator: Translator,
    heads: Iterable[tuple[str, int, int]],
    means: Mapping[tuple[str, int], Array] | None = None,
) -> Translator:
    """A copy in which each (kind, layer, head) outputs zero, or else its part of `means`.

    It is done in the weights, so that it holds in every kernel and in the search's cache.
    """
    model, xp = Transformer(translator.model.config), translator.device.xp
    model.load({name: w.data.copy() for name, w in translator.model.parameters().items()})
    if xp is not np:
        model.flatten(xp)
    for head in map(Head._make, heads):
        output, rows = sublayer_of(model, head).output, head.span(model.config.value_width)
        if means is not None:
            output.bias.data += means[head.kind, head.layer][rows] @ output.weight.data[rows]
        output.weight.data[rows] = 0
    return replace(translator, model=model)


def mean_outputs(translator: Translator, sample: Sample) -> dict[tuple[str, int], Array]:
    """Each attention's heads side by side, (H * d_v,), averaged over all its queries."""
    totals: dict[tuple[str, int], Array] = dict.fromkeys(sublayers(translator.model), 0)
    queries = dict.fromkeys(totals, 0)
    for batch in sample.batches(translator):
        for place, visit in visits(translator.model, batch).items():
            totals[place] += visit.read(visit.memory, visit.memory).data.sum(axis=0)
            queries[place] += visit.x.shape[0]
    return {place: totals[place] / queries[place] for place in totals}


def groups_of_heads(model: Transformer) -> dict[str, list[Head]]:
    """Each head alone, as "cross 1.2"; each layer's, as "cross 1"; and each kind's, as "cross"."""
    heads = all_heads(model)
    groups = {str(head): [head] for head in heads}
    for kind, layer in sublayers(model):
        groups[f"{kind} {layer}"] = [head for head in heads if head[:2] == (kind, layer)]
    return groups | {kind: [head for head in heads if head.kind == kind] for kind in KINDS}


def measure_removal(translator: Translator, sample: Sample, *, to_mean: bool) -> Row:
    """The BLEU of greedy search with all heads, and what is lost without each group of them."""

    def score(translator: Translator) -> float:
        outputs = translator.tokenizer.decode(translator.search(sample.sources, beam=1))
        return bleu(outputs, sample.references)

    whole, means = score(translator), mean_outputs(translator, sample) if to_mean else None
    lost = {
        name: round(whole - score(without(translator, heads, means)), 2)
        for name, heads in groups_of_heads(translator.model).items()
    }
    return {"sentences": len(sample.sources), "bleu": round(whole, 2), "lost": lost}
