"""GPT-2 (Radford et al., 2019), with its published weights.

    python examples/gpt2.py openai-community/gpt2 --prompt "The meaning of life is" --tokens 20

It is the paper's decoder without encoder-decoder attention, and with three changes: the norm comes
before each sub-layer, the positions are learned, and GELU replaces ReLU.
"""

from pathlib import Path

import numpy as np
from checkpoint import Checkpoint, Weights
from pretrained import Cache, Pretrained, main

from minitransformer import UserError, ops
from minitransformer.autograd import Tensor
from minitransformer.nn import Module
from minitransformer.nn.attention import attention_weights, merge_heads, split_heads


class Linear(Module):
    """x W + b. GPT-2 stores W as the paper does, (d_in, d_out)."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.weight, self.bias = weights(f"{name}.weight"), weights(f"{name}.bias")

    def __call__(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class LayerNorm(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.gain, self.bias = weights(f"{name}.weight"), weights(f"{name}.bias")
        self.eps = config["layer_norm_epsilon"]

    def __call__(self, x: Tensor) -> Tensor:
        return ops.layer_norm(x, self.gain, self.bias, eps=self.eps)


class Attention(Module):
    """Masked self-attention. One matrix makes the queries, keys and values, side by side."""

    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.heads = config["n_head"]
        self.query_key_value = Linear(weights, f"{name}.c_attn")
        self.output = Linear(weights, f"{name}.c_proj")

    def __call__(self, x: Tensor, allowed: np.ndarray, cache: Cache) -> Tensor:
        """x: (B, T, D), allowed: (T, S) -> (B, T, D)"""
        h = self.heads
        qkv = split_heads(self.query_key_value(x), 3 * h)
        q, k, v = qkv[:, :h], qkv[:, h : 2 * h], qkv[:, 2 * h :]
        k, v = cache.extend(self, k, v)
        return self.output(merge_heads(attention_weights(q, k, allowed) @ v))


class Layer(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.attention_norm = LayerNorm(weights, f"{name}.ln_1", config)
        self.attention = Attention(weights, f"{name}.attn", config)
        self.feed_forward_norm = LayerNorm(weights, f"{name}.ln_2", config)
        self.inner = Linear(weights, f"{name}.mlp.c_fc")
        self.outer = Linear(weights, f"{name}.mlp.c_proj")

    def __call__(self, x: Tensor, allowed: np.ndarray, cache: Cache) -> Tensor:
        x = x + self.attention(self.attention_norm(x), allowed, cache)
        return x + self.outer(ops.gelu(self.inner(self.feed_forward_norm(x))))


class GPT2(Pretrained):
    def __init__(self, name: str | Path) -> None:
        checkpoint = Checkpoint(
            name,
            model_type=["gpt2"],
            activation_function=["gelu_new", "gelu_pytorch_tanh"],
            scale_attn_weights=[True],
            scale_attn_by_inverse_layer_idx=[False],
            add_cross_attention=[False],
        )
        config, weights = checkpoint.config, self.open(checkpoint, prefix="transformer.")
        # The embedding matrix is usually the output projection too (3.4).
        names, tied = ("wte.weight", "lm_head.weight"), config.get("tie_word_embeddings", True)
        self.embedding, self.output = weights.tied(*names) if tied else map(weights, names)
        self.positions = weights("wpe.weight")
        self.layers = [Layer(weights, f"h.{i}", config) for i in range(config["n_layer"])]
        self.norm = LayerNorm(weights, "ln_f", config)
        self.max_length = len(self.positions)

    def __call__(self, ids: np.ndarray, cache: Cache | None = None) -> Tensor:
        """ids: (B, T), the tokens that follow those in the cache -> (B, T, D)"""
        cache = Cache() if cache is None else cache
        positions, allowed = cache.advance(ids.shape[1])
        if cache.length > self.max_length:
            raise UserError(f"This model has {self.max_length} positions, not {cache.length}.")
        x = self.embedding[ids] + self.positions[positions]
        for layer in self.layers:
            x = layer(x, allowed, cache)
        return self.norm(x)

    def logits(self, x: Tensor) -> Tensor:
        """(..., D) -> (..., V)"""
        return x @ self.output.T


if __name__ == "__main__":
    main(GPT2, __doc__)
