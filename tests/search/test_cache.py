"""Decoding with the cache against running the whole model again for every token."""

import numpy as np
import pytest

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch, Tokens
from minitransformer.nn.layout import START
from minitransformer.search import beam_search, greedy_search, start_decoding
from tests.toys import VARIANTS, sentences, toy_model

SEARCHES = {"greedy": greedy_search, "beam": lambda *given: beam_search(*given, 3, 0.6)}


@pytest.fixture(autouse=True)
def without_a_graph():
    with no_grad():
        yield


class Uncached:
    def __init__(self, model, sources):
        self.model, self.sources = model, sources
        self.pasts = np.empty((len(sources), 1, 0), int)

    def step(self, tokens):
        self.pasts = np.concatenate([self.pasts, tokens[..., None]], axis=2)
        sources = [source for source in self.sources for _ in tokens[0]]
        targets = [[*past[1:], END] for row in self.pasts for past in row]
        with pieces.only({}):
            logits = self.model.logits(Batch.of(sources, targets)).data
        return logits.reshape(*self.pasts.shape, -1)[:, :, -1]

    def select(self, sentences, parents):
        self.sources = [self.sources[i] for i in sentences]
        self.pasts = self.pasts[sentences[:, None], parents]


@pytest.mark.parametrize("variant", VARIANTS)
def test_logits_agree_while_hypotheses_swap_and_sentences_leave(variant, table, rng):
    model, sources = toy_model(**VARIANTS[variant])[0], sentences(rng, 4, 1, 9, 2, 6)
    cached, uncached = start_decoding(model, Tokens.of(sources)), Uncached(model, sources)
    tokens = np.full((5, 1), START)
    for step in range(1, 21):
        np.testing.assert_allclose(cached.step(tokens), uncached.step(tokens), rtol=0, atol=1e-11)
        going = np.sort(rng.permutation(len(tokens))[: len(tokens) - (step % 5 == 1)])
        parents = rng.integers(tokens.shape[1], size=(len(going), 4))
        cached.select(going, parents)
        uncached.select(going, parents)
        tokens = rng.integers(2, 17, parents.shape)


@pytest.mark.parametrize("search", SEARCHES)
def test_output_depends_neither_on_the_cache_nor_on_the_batch(search, table, rng):
    (model, *_), search = toy_model(seed=3), SEARCHES[search]
    sources, limits = sentences(rng, 2, 30, 5, 3, 11, 7), np.array([5, 14, 9, 1, 12, 8])
    together = search(start_decoding(model, Tokens.of(sources)), limits)
    alone = [
        search(start_decoding(model, Tokens.of([source])), limits[[i]])[0]
        for i, source in enumerate(sources)
    ]
    assert together == alone == search(Uncached(model, sources), limits)
    assert len({token for output in together for token in output}) > 2
