"""The same Transformer in PyTorch, written for speed.

Queries, keys and values come from one product, attention is the fused kernel, the output
projection sees real tokens only, and Adam is the fused one.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from minitransformer.data.batches import Pairs
from minitransformer.language import LanguageModel
from minitransformer.nn import Batch, ModelConfig
from minitransformer.nn.embedding import sinusoids


class PaddedBatch(NamedTuple):
    source: Tensor  # (B, S)
    real: Tensor  # (B, 1, 1, S)
    prefix: Tensor  # (B, T); the first column is not read
    cells: Tensor  # (N,) where the real target tokens are
    labels: Tensor  # (N,)


def padded_batch(pairs: Pairs, device: str = "cpu") -> PaddedBatch:
    batch = Batch.of(pairs.sources, pairs.targets)
    source, prefix = batch.source, batch.prefix
    arrays = (
        source.ids[source.layout.rows].astype("int64"),
        source.layout.real[:, None, None, :],
        prefix.ids[prefix.layout.rows].clip(0).astype("int64"),
        prefix.layout.cells.astype("int64"),
        batch.labels.astype("int64"),
    )
    return PaddedBatch(*(torch.from_numpy(array).to(device) for array in arrays))


class Attention(nn.Module):
    def __init__(self, config: ModelConfig, cross: bool) -> None:
        super().__init__()
        width, self.heads = config.d_model, config.heads
        self.from_x = nn.Linear(width, width if cross else 3 * width)
        self.from_memory = nn.Linear(width, 2 * width) if cross else None
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor | None, real: Tensor | None) -> Tensor:
        if self.from_memory is None:
            parts = self.from_x(x).chunk(3, dim=-1)
        else:
            parts = (self.from_x(x), *self.from_memory(memory).chunk(2, dim=-1))
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, real, is_causal=real is None)
        return self.output(y.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float, decoder: bool) -> None:
        super().__init__()
        width = config.d_model
        self.self_attention = Attention(config, cross=False)
        self.cross_attention = Attention(config, cross=True) if decoder else None
        self.feed_forward = nn.Sequential(
            nn.Linear(width, config.d_ff), nn.ReLU(), nn.Linear(config.d_ff, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + decoder))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, memory: Tensor | None, real: Tensor) -> Tensor:
        mask = real if self.cross_attention is None else None
        x = self.norms[0](x + self.dropout(self.self_attention(x, None, mask)))
        if self.cross_attention is not None:
            x = self.norms[1](x + self.dropout(self.cross_attention(x, memory, real)))
        return self.norms[-1](x + self.dropout(self.feed_forward(x)))


def summed_loss(x: Tensor, table: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    logits = functional.linear(x, table)
    return functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)


class Twin(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float, smoothing: float = 0.1) -> None:
        super().__init__()
        self.smoothing, self.summed_loss = smoothing, summed_loss
        self.table = nn.Parameter(
            torch.randn(config.vocab_size, config.d_model) * config.d_model**-0.5
        )
        places = torch.from_numpy(sinusoids(config.max_length, config.d_model)).float()
        self.register_buffer("places", places)
        self.encoder = nn.ModuleList(Layer(config, dropout, False) for _ in range(config.layers))
        self.decoder = nn.ModuleList(Layer(config, dropout, True) for _ in range(config.layers))
        self.dropout = nn.Dropout(dropout)

    def compile_by_layer(self) -> None:
        """One compiled graph serves all layers of a kind, and every batch shape."""
        for layer in (*self.encoder, *self.decoder):
            layer.compile(dynamic=True)
        self.summed_loss = torch.compile(summed_loss, dynamic=True)

    def embed(self, ids: Tensor, from_zero: bool) -> Tensor:
        x = functional.embedding(ids[:, 1:] if from_zero else ids, self.table)
        x = functional.pad(x, (0, 0, 1, 0)) if from_zero else x
        return self.dropout(x * math.sqrt(x.shape[-1]) + self.places[: x.shape[1]])

    def forward(self, batch: PaddedBatch) -> Tensor:
        """The loss, summed over the target tokens."""
        memory = self.embed(batch.source, from_zero=False)
        for layer in self.encoder:
            memory = layer(memory, None, batch.real)
        x = self.embed(batch.prefix, from_zero=True)
        for layer in self.decoder:
            x = layer(x, memory, batch.real)
        x = x.flatten(0, 1).index_select(0, batch.cells)
        return self.summed_loss(x, self.table, batch.labels, self.smoothing)

    def adam(self, rate: float = 1e-4) -> torch.optim.Adam:
        return torch.optim.Adam(self.parameters(), rate, betas=(0.9, 0.98), eps=1e-9, fused=True)


class LanguageTwin(nn.Module):
    """A LanguageModel, beginning with its weights. All windows of a batch have one length."""

    def __init__(self, ours: LanguageModel, dropout: float, smoothing: float) -> None:
        super().__init__()
        config, self.smoothing = ours.config, smoothing
        self.table = nn.Parameter(torch.empty(config.vocab_size, config.d_model))
        self.register_buffer("places", torch.from_numpy(ours.embedding.places.values).float())
        self.layers = nn.ModuleList(Layer(config, dropout, False) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else None
        self.dropout = nn.Dropout(dropout)
        weights = ours.all_weights()
        for name, view in self.views().items():
            view.copy_(torch.from_numpy(weights[name].data))

    def views(self) -> dict[str, Tensor]:
        """The weights, under our names and in our shapes."""
        pairs = {"norm": (self.norm.weight.data, self.norm.bias.data)} if self.norm else {}
        for number, layer in enumerate(self.layers):
            qkv = layer.self_attention.from_x
            thirds = zip(qkv.weight.data.T.chunk(3, dim=1), qkv.bias.data.chunk(3), strict=True)
            for name, pair in zip(("query", "key", "value"), thirds, strict=True):
                pairs[f"layers.{number}.self_attention.{name}"] = pair
            for name, part in {
                "self_attention.output": layer.self_attention.output,
                "feed_forward.inner": layer.feed_forward[0],
                "feed_forward.outer": layer.feed_forward[2],
                "around_self.norm": layer.norms[0],
                "around_feed_forward.norm": layer.norms[1],
            }.items():
                pairs[f"layers.{number}.{name}"] = part.weight.data.t(), part.bias.data
        views = {"embedding.table": self.table.data}
        for name, (weight, bias) in pairs.items():
            views[f"{name}.{'weight' if weight.ndim == 2 else 'gain'}"] = weight
            views[f"{name}.bias"] = bias
        return views

    def weights(self) -> dict[str, np.ndarray]:
        return {name: view.numpy().copy() for name, view in self.views().items()}

    def forward(self, windows: Tensor) -> Tensor:
        """The loss, summed over the tokens. windows: (B, T)"""
        x = functional.pad(functional.embedding(windows[:, :-1], self.table), (0, 0, 1, 0))
        x = self.dropout(x * math.sqrt(x.shape[-1]) + self.places[: x.shape[1]])
        for layer in self.layers:
            if self.norm is None:
                x = layer(x, None, None)  # with no padding mask, attention is causal
            else:
                x = x + self.dropout(layer.self_attention(layer.norms[0](x), None, None))
                x = x + self.dropout(layer.feed_forward(layer.norms[1](x)))
        x = self.norm(x) if self.norm else x
        return summed_loss(x.flatten(0, 1), self.table, windows.flatten(), self.smoothing)
