"""T5 (Raffel et al., 2020), with its published weights. It runs T5 1.1 and Flan-T5 too.

    python examples/t5.py google-t5/t5-small --prompt "translate English to German: Good morning."

It is the paper's encoder-decoder with RMSNorm before each sub-layer and no biases. There are no
positional encodings: each head adds to its scores a learned number for each relative position.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from checkpoint import Checkpoint, Weights
from pretrained import Cache, Pretrained, Projection, RMSNorm, main

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.nn import Module
from minitransformer.nn.attention import merge_heads, split_heads


def bucket(offsets: np.ndarray, buckets: int, farthest: int, causal: bool) -> np.ndarray:
    """The bucket of each offset, which is a key's position minus its query's.

    Short distances have a bucket each. Longer ones share buckets that widen up to `farthest`.
    """
    if not causal:  # half of the buckets are for keys that come later
        half = buckets // 2
        return bucket(-abs(offsets), half, farthest, causal=True) + half * (offsets > 0)
    distance, exact = np.maximum(-offsets, 0), buckets // 2
    share = np.log2(np.maximum(distance, exact) / exact) / np.log2(farthest / exact)
    shared = exact + (share * (buckets - exact)).astype(int)
    return np.where(distance < exact, distance, np.minimum(shared, buckets - 1))


class RelativeBias(Module):
    """What each head adds to its scores. All the layers of a stack share it."""

    def __init__(self, weights: Weights, stack: str, config: dict, causal: bool) -> None:
        name = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        self.weight, self.causal = weights(name), causal  # (buckets, H)
        self.farthest = config.get("relative_attention_max_distance", 128)

    def __call__(self, queries: np.ndarray, keys: np.ndarray) -> Tensor:
        """The positions of the queries (T,) and of the keys (S,) -> (H, T, S)"""
        buckets = bucket(keys - queries[:, None], len(self.weight), self.farthest, self.causal)
        return self.weight[buckets].transpose(2, 0, 1)


class Attention(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.heads = config["num_heads"]
        self.query = Projection(weights(f"{name}.q.weight"))
        self.key = Projection(weights(f"{name}.k.weight"))
        self.value = Projection(weights(f"{name}.v.weight"))
        self.output = Projection(weights(f"{name}.o.weight"))

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(B, S, D) -> (B, H, S, d) twice"""
        return split_heads(self.key(x), self.heads), split_heads(self.value(x), self.heads)

    def __call__(self, x: Tensor, k: Tensor, v: Tensor, bias: Tensor | float = 0) -> Tensor:
        # T5 does not divide by sqrt(d_k). Its queries' weights began that much smaller instead.
        scores = split_heads(self.query(x), self.heads) @ k.T + bias
        return self.output(merge_heads(ops.softmax(scores) @ v))


class FeedForward(Module):
    """The paper's ReLU network or, from T5 1.1 on, one gated by GELU (Shazeer, 2020)."""

    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        gated = config.get("feed_forward_proj") == "gated-gelu"
        self.gate = Projection(weights(f"{name}.wi_0.weight")) if gated else None
        self.inner = Projection(weights(f"{name}.wi_1.weight" if gated else f"{name}.wi.weight"))
        self.outer = Projection(weights(f"{name}.wo.weight"))

    def __call__(self, x: Tensor) -> Tensor:
        if self.gate is None:
            return self.outer(ops.relu(self.inner(x)))
        return self.outer(ops.gelu(self.gate(x)) * self.inner(x))


def norm(weights: Weights, name: str, config: dict) -> RMSNorm:
    return RMSNorm(weights(f"{name}.weight"), config["layer_norm_epsilon"])


class EncoderLayer(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.attention_norm = norm(weights, f"{name}.0.layer_norm", config)
        self.attention = Attention(weights, f"{name}.0.SelfAttention", config)
        self.feed_forward_norm = norm(weights, f"{name}.1.layer_norm", config)
        self.feed_forward = FeedForward(weights, f"{name}.1.DenseReluDense", config)

    def __call__(self, x: Tensor, bias: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        x = x + self.attention(normed, *self.attention.keys_and_values(normed), bias)
        return x + self.feed_forward(self.feed_forward_norm(x))


class DecoderLayer(Module):
    def __init__(self, weights: Weights, name: str, config: dict) -> None:
        self.attention_norm = norm(weights, f"{name}.0.layer_norm", config)
        self.attention = Attention(weights, f"{name}.0.SelfAttention", config)
        self.cross_norm = norm(weights, f"{name}.1.layer_norm", config)
        self.cross_attention = Attention(weights, f"{name}.1.EncDecAttention", config)
        self.feed_forward_norm = norm(weights, f"{name}.2.layer_norm", config)
        self.feed_forward = FeedForward(weights, f"{name}.2.DenseReluDense", config)

    def __call__(self, x: Tensor, memory: Tensor, bias: Tensor, cache: Cache) -> Tensor:
        normed = self.attention_norm(x)
        k, v = cache.extend(self.attention, *self.attention.keys_and_values(normed))
        x = x + self.attention(normed, k, v, bias)
        if self.cross_attention not in cache:  # the memory is the same at every step
            cache[self.cross_attention] = self.cross_attention.keys_and_values(memory)
        x = x + self.cross_attention(self.cross_norm(x), *cache[self.cross_attention])
        return x + self.feed_forward(self.feed_forward_norm(x))


class T5(Pretrained):
    answers = True

    def __init__(self, name: str | Path) -> None:
        checkpoint = Checkpoint(name, model_type=["t5"], feed_forward_proj=["relu", "gated-gelu"])
        config = checkpoint.config
        activation = "gelu_new" if config.get("feed_forward_proj") == "gated-gelu" else "relu"
        checkpoint.require("dense_act_fn", config.get("dense_act_fn", activation), [activation])
        weights = self.open(checkpoint)
        names = ("shared", "encoder.embed_tokens", "decoder.embed_tokens", "lm_head")
        _, self.embedding, self.target_embedding, output = weights.tied(
            *(f"{name}.weight" for name in names)
        )
        self.start_token = self.generation.get("decoder_start_token_id", config["pad_token_id"])

        self.encoder_bias = RelativeBias(weights, "encoder", config, causal=False)
        self.encoder = [
            EncoderLayer(weights, f"encoder.block.{i}.layer", config)
            for i in range(config["num_layers"])
        ]
        self.encoder_norm = norm(weights, "encoder.final_layer_norm", config)

        self.decoder_bias = RelativeBias(weights, "decoder", config, causal=True)
        self.decoder = [
            DecoderLayer(weights, f"decoder.block.{i}.layer", config)
            for i in range(config.get("num_decoder_layers") or config["num_layers"])
        ]
        self.decoder_norm = norm(weights, "decoder.final_layer_norm", config)

        # The first T5 projects with its embedding matrix, and scales. T5 1.1 does neither.
        scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        self.scale = config["d_model"] ** -0.5 if scaled else 1
        self.output = Projection(output)

    def encode(self, source: np.ndarray) -> Tensor:
        """source: (B, S), without padding -> the memory (B, S, D)"""
        positions = np.arange(source.shape[1])
        x, bias = self.embedding[source], self.encoder_bias(positions, positions)
        for layer in self.encoder:
            x = layer(x, bias)
        return self.encoder_norm(x)

    def __call__(self, ids: np.ndarray, memory: Tensor, cache: Cache | None = None) -> Tensor:
        """The decoder. ids: (B, T), the tokens that follow those in the cache -> (B, T, D)"""
        cache = Cache() if cache is None else cache
        positions, allowed = cache.advance(ids.shape[1])
        bias = self.decoder_bias(positions, np.arange(cache.length))
        x, bias = self.target_embedding[ids], ops.mask_scores(bias, allowed=allowed)
        for layer in self.decoder:
            x = layer(x, memory, bias, cache)
        return self.decoder_norm(x)

    def logits(self, x: Tensor) -> Tensor:
        """(..., D) -> (..., V)"""
        return self.output(x * self.scale)

    def start(self, prompt: list[int]) -> tuple[list[int], Callable[..., Tensor]]:
        """The prompt goes to the encoder, and the decoder begins with its start token."""
        memory = self.encode(np.array([prompt]))
        return [self.start_token], lambda ids, cache: self(ids, memory, cache)


if __name__ == "__main__":
    main(T5, __doc__)
