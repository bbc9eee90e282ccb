"""Rounding batches up to a few shapes, since a CUDA graph serves one shape only.

The padding is whole dummy sentences after the real ones. A padded batch is thus an ordinary batch
to every layer, and the real tokens keep their rows and with them their dropout masks. Only the
loss has to know. The shape follows from the batch alone, so a resumed run pads alike.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.bare_weights import unchanged
from minitransformer.data.batches import Pairs
from minitransformer.data.sentences import Sentences
from minitransformer.nn.embedding import Embedding
from minitransformer.pieces import Function

DUMMY_ID = 1  # the end token, which every vocabulary has
LENGTHS_PER_DOUBLING, SIZES_PER_DOUBLING = 4, 16


class Shape(NamedTuple):
    sentences: int
    length: int  # of the longest sentence, on either side
    source_tokens: int
    target_tokens: int


def spacing(number: int, per_doubling: int) -> int:
    """The gap between the sizes near this number: 4 per doubling gives 16, 20, 24, 28, 32, 40."""
    return max(1, 2 ** (number - 1).bit_length() // (2 * per_doubling))


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def shape_for(pairs: Pairs, max_length: int) -> Shape:
    """Full batches all have about the same sentences x length, so length decides their shape."""
    cells = pairs.padded_tokens
    longest = cells // len(pairs)
    lengths_apart = spacing(longest, LENGTHS_PER_DOUBLING)
    sizes_apart = max(8, spacing(cells, SIZES_PER_DOUBLING))
    rounded = round_up(longest, lengths_apart)
    length = max(2, longest, min(rounded, max_length))
    # As many as the shortest length that rounds alike allows, and dummies to hold any remainder.
    sentences = round_up(cells, sizes_apart) // (rounded - lengths_apart + 1)
    sentences += sizes_apart // (length - 1) + 2
    least = length + sentences - len(pairs) - 1  # one dummy of full length, and the rest of 1
    tokens = (sum(map(len, side)) for side in (pairs.sources, pairs.targets))
    return Shape(sentences, length, *(round_up(real + least, sizes_apart) for real in tokens))


def oversized_shape(pairs: Pairs, max_length: int) -> Shape:
    """Longer than need be, and with more dummy sentences than real ones."""
    longest, dummies = pairs.padded_tokens // len(pairs), len(pairs) + 2
    length = max(longest, min(longest + 3, max_length))
    extra = length + (dummies - 1) * -(-length // 2)
    tokens = (sum(map(len, side)) for side in (pairs.sources, pairs.targets))
    return Shape(len(pairs) + dummies, length, *(real + extra for real in tokens))


def as_views(sentences: list[list[int]]) -> list[Any]:
    """Slices of one array, which NumPy joins much faster than it does lists."""
    flat = Sentences.of(sentences)
    return [flat.tokens[start:end] for start, end in pairwise(flat.offsets.tolist())]


def padded(pairs: Pairs, shape: Shape, token: int = DUMMY_ID) -> Pairs:
    dummy, others = np.full(shape.length, token, np.int32), shape.sentences - len(pairs) - 1

    def side(sentences: list[list[int]], tokens: int) -> list[Any]:
        each, longer = divmod(tokens - sum(map(len, sentences)) - shape.length, others)
        dummies = [dummy] + [dummy[: each + 1]] * longer + [dummy[:each]] * (others - longer)
        return as_views(sentences) + dummies

    return Pairs(side(pairs.sources, shape.source_tokens), side(pairs.targets, shape.target_tokens))


@op
def zero_padding(x: Array, *, real_rows: Array) -> tuple[Array, Backward]:
    keep = (array_module(x).arange(len(x)) < real_rows).astype(x.dtype)[:, None]
    return x * keep, lambda dy: (dy * keep,)


@op
def less(total: Array, each: Array, *, count: Array) -> tuple[Array, Backward]:
    return total - count * each, lambda dy: (dy, -count * dy)


def ignoring_padding(summed_loss: Function, real_rows: Array) -> Function:
    """Any loss that is a sum over rows, a learner's too, as the sum over the first real_rows.

    The other rows are set to zero, so nothing flows back through them and all have the same
    loss. That is computed for one of them, and taken off again.
    """

    def loss(x: Tensor, *weights: Tensor, labels: Array, **constants: Any) -> Tensor:
        x = zero_padding(x, real_rows=real_rows)
        each = summed_loss(Tensor(x.data[-1:]), *weights, labels=labels[-1:], **constants)
        total = summed_loss(x, *weights, labels=labels, **constants)
        return less(total, each, count=(len(labels) - real_rows).astype(each.dtype))

    return loss


@contextmanager
def loss_of_real_rows(embedding: Embedding, real_rows: Array) -> Iterator[None]:
    """Within this block, embedding.loss leaves the padding out."""
    table = pieces.stand_ins()
    if unchanged(embedding):  # by the piece, so that the kernel stays in use
        output_loss = table.get("output_loss", pieces.REFERENCES["output_loss"])
        with pieces.only({**table, "output_loss": ignoring_padding(output_loss, real_rows)}):
            yield
        return
    attributes, own = vars(embedding), vars(embedding).get("loss")
    attributes["loss"] = ignoring_padding(embedding.loss, real_rows)
    try:
        yield
    finally:
        if own is None:
            del attributes["loss"]
        else:
            attributes["loss"] = own
