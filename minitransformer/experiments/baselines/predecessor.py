"""What both baselines share with the Transformer: the tied output, the loss and the search."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.nn import Batch, Embedding, LayerNorm, ModelConfig, Module, Noise, Tokens
from minitransformer.nn.embedding import output_logits


class Memory(NamedTuple):
    """An encoded batch, as attention reads it."""

    keys: Tensor  # (B, S, D_k)
    values: Tensor  # (B, S, D_v)
    real: Array  # (B, S) False for padding

    def of(self, sentences: Array) -> "Memory":
        return Memory(self.keys[sentences], self.values[sentences], self.real[sentences])


def dropout(x: Tensor, noise: Noise) -> Tensor:
    return ops.dropout(x, rate=noise.rate, key=noise.next_key())


class Predecessor(Module, ABC):
    """An encoder-decoder whose memory of the target so far is one vector, its state."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        self.config = config
        self.embedding = Embedding(config, rng)
        # Neither original has this norm. The Transformer ends on one, so they get one too.
        # They need no mixed_signs: a random projection precedes it, and mixes the signs already.
        self.norm = LayerNorm(config.d_model)

    @abstractmethod
    def encode(self, source: Tokens, noise: Noise) -> tuple[Memory, Tensor]:
        """The source as the decoder will read it, and the decoder's first state for each."""

    @abstractmethod
    def decode(self, prefix: Tokens, memory: Memory, state: Tensor, noise: Noise) -> Tensor:
        """Given whole targets, the vector from which to predict each next token. -> (N, D)"""

    @abstractmethod
    def advance(self, embedded: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        """The same for one more token of each sentence. (B, D) -> (B, D) and the next state"""

    def __call__(self, batch: Batch, noise: Noise) -> Tensor:
        memory, state = self.encode(batch.source, noise)
        return self.norm(self.decode(batch.prefix, memory, state, noise))

    def logits(self, batch: Batch) -> Tensor:
        return output_logits(self(batch, Noise()), self.embedding.table)

    def loss(self, batch: Batch, noise: Noise | None = None, smoothing: float = 0.0) -> Tensor:
        x = self(batch, noise or Noise())
        return self.embedding.loss(x, labels=batch.labels, smoothing=smoothing)


class StepwiseDecoder:
    """A baseline as a search's Decoder. Each hypothesis has a row of the memory and the state."""

    def __init__(self, model: Predecessor, source: Tokens) -> None:
        self.model, self.xp = model, array_module(source.ids)
        self.memory, self.state = model.encode(source, Noise())
        self.length, self.hypotheses = 0, 1

    def step(self, tokens: np.ndarray) -> Array:
        model, ids = self.model, self.xp.asarray(tokens.ravel(), np.int32)
        embedded = model.embedding(ids, self.xp.full_like(ids, self.length), Noise())
        x, self.state = model.advance(embedded, self.memory, self.state)
        self.length += 1
        return output_logits(model.norm(x), model.embedding.table).data.reshape(*tokens.shape, -1)

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        rows = self.xp.asarray((sentences[:, None] * self.hypotheses + parents).ravel())
        self.memory, self.state = self.memory.of(rows), self.state[rows]
        self.hypotheses = parents.shape[1]
