"""A gated convolutional encoder-decoder, after ConvS2S (Gehring et al., 2017).

There is no layer norm between its blocks. Instead, every weight and every sum is scaled so that
the variance stays constant. The blocks are config.d_ff wide (W), config.layers in each stack.
"""

import math

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import array_module
from minitransformer.experiments.baselines.convolution import GatedConvolution, scaled_linear
from minitransformer.experiments.baselines.predecessor import (
    Memory,
    Predecessor,
    StepwiseDecoder,
    dropout,
)
from minitransformer.experiments.baselines.rows import concatenate, to_grid, to_packed
from minitransformer.nn import Layout, ModelConfig, Module, Noise, Tokens
from minitransformer.nn.attention import scaled_dot_product_attention
from minitransformer.randomness import Key, Purpose, generator
from minitransformer.runs.architecture import Architecture

KERNEL = 3


def level_sum(a: Tensor, b: Tensor) -> Tensor:
    """A sum with the variance of one of its terms, if they are independent and alike."""
    return (a + b) * math.sqrt(0.5)


class DecoderBlock(Module):
    """Every block has an attention of its own, with one head: "multi-step attention"."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        width, gain = config.d_ff, config.branch_gain
        self.convolution = GatedConvolution(width, KERNEL, rng, causal=True, gain=gain)
        self.query = scaled_linear(width, config.d_model, rng)
        self.output = scaled_linear(config.d_model, width, rng, variance=gain**2)

    def attend(self, x: Tensor, embedded: Tensor, memory: Memory, layout: Layout) -> Tensor:
        """x: (N, W), from the convolution; embedded: (N, D), the target's tokens -> (N, W)"""
        queries = to_grid(level_sum(self.query(x), embedded), layout=layout)
        real = memory.real[:, None, :]
        contexts = scaled_dot_product_attention(queries, memory.keys, memory.values, real)
        # A uniform mean of m values has 1 / m of their variance.
        contexts = contexts * real.sum(axis=-1, keepdims=True, dtype=x.dtype) ** 0.5
        return level_sum(x, self.output(to_packed(contexts, layout)))


class Convolutional(Predecessor):
    def __init__(self, config: ModelConfig, seed: int = 0) -> None:
        rng = generator(Key(seed, Purpose.WEIGHTS))
        super().__init__(config, rng)
        d_model, width, layers = config.d_model, config.d_ff, range(config.layers)
        self.into_encoder = scaled_linear(d_model, width, rng)
        self.encoder = [
            GatedConvolution(width, KERNEL, rng, gain=config.branch_gain) for _ in layers
        ]
        self.out_of_encoder = scaled_linear(width, d_model, rng)
        self.into_decoder = scaled_linear(d_model, width, rng)
        self.decoder = [DecoderBlock(config, rng) for _ in layers]
        self.out_of_decoder = scaled_linear(width, d_model, rng)

    def encode(self, source: Tokens, noise: Noise) -> tuple[Memory, Tensor]:
        layout = source.layout
        embedded = self.embedding(source.ids, layout.positions, noise)
        x = self.into_encoder(embedded)
        for convolution in self.encoder:
            x = level_sum(x, convolution(dropout(x, noise), layout))
        keys = self.out_of_encoder(x)
        values = level_sum(keys, embedded)  # a token's context, and the token itself
        memory = Memory(to_grid(keys, layout=layout), to_grid(values, layout=layout), layout.real)
        # The state is each block's last inputs. Before a sentence, they are padding.
        shape = len(layout.lengths), len(self.decoder), (KERNEL - 1) * x.shape[1]
        return memory, Tensor(array_module(x.data).zeros(shape, x.dtype))

    def decode(self, prefix: Tokens, memory: Memory, state: Tensor, noise: Noise) -> Tensor:
        """All positions at once, as in the Transformer, so no state is needed."""
        layout = prefix.layout
        embedded = self.embedding(prefix.ids, layout.positions, noise)
        x = self.into_decoder(embedded)
        for block in self.decoder:
            convolved = block.convolution(dropout(x, noise), layout)
            x = level_sum(x, block.attend(convolved, embedded, memory, layout))
        return self.out_of_decoder(x)

    def advance(self, embedded: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        layout = Layout.of([1] * embedded.shape[0], array_module(embedded.data))
        x, kept = self.into_decoder(embedded), []
        for index, block in enumerate(self.decoder):
            window = concatenate(state[:, index], x, axis=1)
            kept.append(window[:, None, x.shape[1] :])  # without its oldest token
            x = level_sum(x, block.attend(block.convolution.read(window), embedded, memory, layout))
        return self.out_of_decoder(x), concatenate(*kept, axis=1)


CONVOLUTIONAL = Architecture("convolutional", Convolutional, {"start_decoding": StepwiseDecoder})
