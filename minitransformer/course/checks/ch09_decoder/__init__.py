"""Chapter 9: the decoder. Its tiny model and its table of logits serve chapters 10 and 11 too."""

from functools import cache

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Failure
from minitransformer.course.expect import call, expect, reference, same
from minitransformer.data.tokenizer import END
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.nn.layout import START

BOOKKEEPING = "beam-bookkeeping"
VOCABULARY = 5  # of the table: the unknown token, the end token and three words


def tiny_model(**changes):
    """In float64, with no bias at 0 and no gain at 1, so that no two of its parts are alike."""
    sizes = {"vocab_size": 11, "layers": 2, "d_model": 8, "d_ff": 12, "heads": 2, "max_length": 16}
    model = Transformer(ModelConfig(**sizes | changes))
    weights, _ = model.flatten(dtype=np.float64)
    weights += np.random.default_rng(9).normal(0, 0.2, weights.shape)
    return model


def same_output(yours, ours, *args):
    """As same_result, without printing arguments that are whole models."""
    got = call(yours, *args)
    expect(isinstance(got, Tensor), f"Return a Tensor, not {type(got).__name__}.")
    same(got, call(reference(ours), *args), "The output")


@cache
def table_logits(sentence, prefix):
    """Random, but always the same for one sentence and the tokens that were read so far."""
    rng = np.random.default_rng([sentence, *(token + 2 for token in prefix)])
    return (1.5 * rng.normal(size=VOCABULARY) + 3 * rng.normal()).astype(np.float32)


def integers(array, axes):
    return isinstance(array, np.ndarray) and array.dtype.kind in "iu" and array.ndim == axes


class TableDecoder:
    """A Decoder with no model. It refuses whatever one of the real decoders would."""

    def __init__(self, sentences, longest, logits=table_logits):
        self.rows = [[(sentence, ())] for sentence in sentences]
        self.longest, self.logits, self.steps = longest, logits, 0

    def step(self, tokens):
        expect(integers(tokens, 2), "decoder.step takes an array of integers, of shape (B, K).")
        expect(self.rows, "decoder.step was called with no sentence left.", mistake=BOOKKEEPING)
        held = len(self.rows), len(self.rows[0])
        claim = (
            f"decoder.step was given tokens of shape {tokens.shape}, but it holds {held}. It "
            "begins with one hypothesis for each sentence, and only decoder.select changes that."
        )
        expect(tokens.shape == held, claim, mistake=BOOKKEEPING)
        claim = "The first token that the decoder reads must be START."
        expect(self.steps or (tokens == START).all(), claim, mistake="target-shift")
        claim = "The search takes a step beyond the longest limit, where positions may run out."
        expect(self.steps < self.longest, claim, mistake=BOOKKEEPING)
        self.steps += 1
        self.rows = [
            [(sentence, (*read, token)) for (sentence, read), token in zip(row, new, strict=True)]
            for row, new in zip(self.rows, tokens.tolist(), strict=True)
        ]
        return np.array([[self.logits(*hypothesis) for hypothesis in row] for row in self.rows])

    def select(self, sentences, parents):
        expect(self.steps, "decoder.select was called before the first step.")
        fits = integers(sentences, 1) and integers(parents, 2) and len(sentences) == len(parents)
        expect(fits, "decoder.select takes two arrays of integers: (B',) and (B', K').")
        claim = (
            "decoder.select was given a row that it does not hold, or one row twice. After each "
            "select its rows are numbered afresh from 0, so they are not the sentences' numbers."
        )
        rows = sentences.tolist()
        held = set(rows) <= set(range(len(self.rows))) and len(set(rows)) == len(rows)
        expect(held, claim, mistake=BOOKKEEPING)
        self.rows = [[self.rows[b][k] for k in ks] for b, ks in zip(rows, parents, strict=True)]


def same_outputs(got, want, limits):
    """Show the shortest sentence that differs, and keep all of them to recognise a mistake by."""
    lists = isinstance(got, list) and all(isinstance(output, list) for output in got)
    expect(lists and len(got) == len(want), "Return a list with a list of ids for each sentence.")
    expect(all(np.ndim(t) == 0 for ids in got for t in ids), "An id must be a number, no array.")
    got = [[int(token) for token in output] for output in got]
    for at in sorted(range(len(want)), key=lambda index: len(want[index])):
        if got[at] != want[at]:
            try:
                given = {"limit": limits[at], "END": END}
                same(got[at], want[at], "A sentence's output", given=given)
            except Failure as failure:
                failure.claim, failure.got = "The search returns the wrong tokens.", got
                raise
