"""Measurements of a head's QK and OV matrices, and of how linear it is."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import to_host
from minitransformer.experiments.heads.matrices import circuits, directions
from minitransformer.experiments.heads.naming import Head, all_heads
from minitransformer.experiments.heads.tracing import Sample, Visit, visits
from minitransformer.experiments.results import Row
from minitransformer.inference.translator import Translator
from minitransformer.nn import Transformer
from minitransformer.runs.storage import write_arrays

BLANK_LENGTH = 10  # about the tokens of a phrasebook sentence


def bend(visit: Visit, other: Tensor, *, frozen: bool) -> np.ndarray:
    """For each head, how far its output is from linear between its memory and another. -> (H,)

    Halfway between two memories, a linear function (with or without a bias) gives the mean of
    its two outputs. This is the distance from that mean, over the distance of the two from it.
    The queries stay as they are. If frozen, so do the keys, and with them the pattern.
    """
    memories = visit.memory, (visit.memory + other) / 2, other
    first, halfway, last = (
        to_host(visit.read(visit.memory if frozen else memory, memory).data) for memory in memories
    )

    def size(rows: np.ndarray) -> np.ndarray:
        by_head = rows.reshape(len(rows), visit.sublayer.heads, -1)
        return np.sqrt((by_head**2).sum(axis=(0, 2)))

    return size(halfway - (first + last) / 2) / size((first - last) / 2)


def previous_from_weights(model: Transformer, head: Head) -> float:
    """The previous token's share that a first-layer QK gives from positions alone."""
    places = to_host(model.embedding.places.data)[:BLANK_LENGTH].astype(float)
    pattern = circuits(model, head).pattern(places, places, causal=head.kind == "decoder")
    return float(np.diagonal(pattern, -1).mean())


def measure_algebra(translator: Translator, sample: Sample, matrices: Path) -> Row:
    """{head: figures}. The matrices themselves go into the file, as "cross.1.2.qk" and so on."""
    model, rng = translator.model, np.random.default_rng(0)
    bends = {}
    for place, visit in visits(model, next(sample.batches(translator))).items():
        # The other memory is realistic too: the same rows, shuffled among the sentences.
        order = translator.device.xp.asarray(rng.permutation(visit.memory.shape[0]))
        other = Tensor(visit.memory.data[order])
        bends[place] = bend(visit, other, frozen=True), bend(visit, other, frozen=False)

    row: Row = {}
    arrays = {}
    for head in all_heads(model):
        found, (frozen, free) = circuits(model, head), bends[head.kind, head.layer]
        for name, array in asdict(found).items():
            arrays[".".join(map(str, (*head, name)))] = array.astype(np.float32)
        row[str(head)] = {
            "qk_directions": directions(found.qk),
            "ov_directions": directions(found.ov),
            "bend_frozen": float(f"{frozen[head.number]:.2g}"),
            "bend_free": float(f"{free[head.number]:.3g}"),
        }
        if head.layer == 0 and head.kind != "cross":  # only there is the input the embedding
            row[str(head)]["previous_from_weights"] = round(previous_from_weights(model, head), 4)
    matrices.parent.mkdir(exist_ok=True)
    write_arrays(matrices, arrays)
    return row
