"""Llama (Touvron et al., 2023), with the published weights of a model of its architecture.

    python examples/llama.py HuggingFaceTB/SmolLM2-135M-Instruct --prompt "Gravity is" --tokens 20

It is GPT-2 with RMSNorm, rotary positions, grouped-query attention and SwiGLU, and with no biases.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from checkpoint import Checkpoint, Weights
from pretrained import Cache, Pretrained, Projection, RMSNorm, main

from minitransformer import ops
from minitransformer.autograd import Tensor, op
from minitransformer.nn import Module
from minitransformer.nn.attention import attention_weights, merge_heads, split_heads


@op
def rotate(x: np.ndarray, *, cos: np.ndarray, sin: np.ndarray) -> tuple[np.ndarray, Callable]:
    """Rotary positions (Su et al., 2021): turn each pair of features by its position's angle.

    These weights pair feature i with i + d/2. x: (B, H, T, d), cos and sin: (T, d/2)
    """

    def turn(x: np.ndarray, sin: np.ndarray) -> np.ndarray:
        half = x.shape[-1] // 2
        a, b = x[..., :half], x[..., half:]
        return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)

    # The transpose of a rotation is the rotation back.
    return turn(x, sin), lambda dy: (turn(dy, -sin),)


class Attention(Module):
    """Grouped-query attention (Ainslie et al., 2023): G groups of heads, one key and value each."""

    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.heads = config["num_attention_heads"]
        self.groups = config.get("num_key_value_heads") or self.heads
        self.query = Projection(weights(f"{name}.q_proj.weight"))
        self.key = Projection(weights(f"{name}.k_proj.weight"))
        self.value = Projection(weights(f"{name}.v_proj.weight"))
        self.output = Projection(weights(f"{name}.o_proj.weight"))

    def __call__(self, x: Tensor, angles: dict, allowed: np.ndarray, cache: Cache) -> Tensor:
        """x: (B, T, D), angles: their cos and sin, allowed: (T, S) -> (B, T, D)"""
        q = rotate(split_heads(self.query(x), self.heads), **angles)
        k = rotate(split_heads(self.key(x), self.groups), **angles)
        k, v = cache.extend(self, k, split_heads(self.value(x), self.groups))
        # (B, G, H/G, T, d) against (B, G, 1, S, d): broadcasting shares the keys without a copy.
        grouped = q.reshape(len(q), self.groups, -1, *q.shape[2:])
        attended = attention_weights(grouped, k[:, :, None], allowed) @ v[:, :, None]
        return self.output(merge_heads(attended.reshape(q.shape)))


class SwiGLU(Module):
    """A feed-forward network in which one projection gates another (Shazeer, 2020)."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.gate = Projection(weights(f"{name}.gate_proj.weight"))
        self.up = Projection(weights(f"{name}.up_proj.weight"))
        self.down = Projection(weights(f"{name}.down_proj.weight"))

    def __call__(self, x: Tensor) -> Tensor:
        return self.down(ops.silu(self.gate(x)) * self.up(x))


class Layer(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        eps = config["rms_norm_eps"]
        self.attention_norm = RMSNorm(weights(f"{name}.input_layernorm.weight"), eps)
        self.attention = Attention(weights, f"{name}.self_attn", config)
        self.feed_forward_norm = RMSNorm(weights(f"{name}.post_attention_layernorm.weight"), eps)
        self.feed_forward = SwiGLU(weights, f"{name}.mlp")

    def __call__(self, x: Tensor, angles: dict, allowed: np.ndarray, cache: Cache) -> Tensor:
        x = x + self.attention(self.attention_norm(x), angles, allowed, cache)
        return x + self.feed_forward(self.feed_forward_norm(x))


class Llama(Pretrained):
    def __init__(self, name: str | Path) -> None:
        checkpoint = Checkpoint(
            name,
            model_type=["llama"],
            hidden_act=["silu"],
            attention_bias=[False],
            mlp_bias=[False],
            rope_scaling=[None],
            quantization_config=[None],
        )
        config = checkpoint.config
        rope = config | (config.get("rope_parameters") or {})  # transformers 5 nests these
        checkpoint.require("rope_type", rope.get("rope_type", "default"), ["default"])
        weights = self.open(checkpoint, prefix="model.")

        names, tied = ("embed_tokens.weight", "lm_head.weight"), config.get("tie_word_embeddings")
        self.embedding, output = weights.tied(*names) if tied else map(weights, names)
        depth = config["num_hidden_layers"]
        self.layers = [Layer(weights, f"layers.{i}", config) for i in range(depth)]
        self.norm = RMSNorm(weights("norm.weight"), config["rms_norm_eps"])
        self.output = Projection(output)

        d = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = rope.get("rope_theta", 10_000) ** -(np.arange(0, d, 2) / d)
        self.max_length = config["max_position_embeddings"]

    def __call__(self, ids: np.ndarray, cache: Cache | None = None) -> Tensor:
        """ids: (B, T), the tokens that follow those in the cache -> (B, T, D)"""
        cache = Cache() if cache is None else cache
        positions, allowed = cache.advance(ids.shape[1])
        x = self.embedding[ids]
        radians = positions[:, None] * self.frequencies
        angles = {"cos": np.cos(radians).astype(x.dtype), "sin": np.sin(radians).astype(x.dtype)}
        for layer in self.layers:
            x = layer(x, angles, allowed, cache)
        return self.norm(x)

    def logits(self, x: Tensor) -> Tensor:
        """(..., D) -> (..., V)"""
        return self.output(x)


if __name__ == "__main__":
    main(Llama, __doc__)
