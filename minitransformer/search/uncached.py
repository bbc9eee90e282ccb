"""Decoding with no cache: the model's full forward pass at every step."""

import numpy as np

from minitransformer.backend import Array, array_module, to_host
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch, Tokens, Transformer

TOKENS_A_PASS = 2000  # which bounds the memory of the logits


class UncachedDecoder:
    """Runs the whole model on each hypothesis at every step: slow, and right for any model."""

    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.xp = model, array_module(source.ids)
        self.sources = np.split(to_host(source.ids), to_host(source.layout.starts)[1:])
        self.pasts = np.empty((len(self.sources), 1, 0), int)  # (B, K, T)

    def step(self, tokens: np.ndarray) -> Array:
        self.pasts = np.concatenate([self.pasts, tokens[..., None]], axis=2)
        length = self.pasts.shape[2]
        sources = [source.tolist() for source in self.sources for _ in tokens[0]]
        # A batch shifts its targets right, which puts START back and drops this END.
        targets = [[*past[1:], END] for past in self.pasts.reshape(-1, length).tolist()]
        count, last = max(1, TOKENS_A_PASS // length), []
        for i in range(0, len(targets), count):
            batch = Batch.of(sources[i : i + count], targets[i : i + count], self.xp)
            last.append(self.model.logits(batch).data[length - 1 :: length].copy())
        return self.xp.concatenate(last).reshape(*tokens.shape, -1)

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.sources = [self.sources[i] for i in sentences]
        self.pasts = self.pasts[sentences[:, None], parents]
