"""T5 (Raffel et al., 2020), with T5 1.1 and Flan-T5.

It is the paper's encoder-decoder with RMSNorm before each sub-layer and no biases. There are no
positional encodings: each head adds to its scores a learned number for each relative position.
"""

import re
from collections.abc import Collection
from functools import partial
from typing import Any, ClassVar

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.data.languages import name_of
from minitransformer.messages import UserError
from minitransformer.models.base import EncoderDecoder
from minitransformer.models.config import Config
from minitransformer.models.layers import (
    ACTIVATIONS,
    GatedFeedForward,
    assemble,
    pre_norm,
    relative_attention,
)
from minitransformer.models.weights import Weights
from minitransformer.nn import DecoderLayer, EncoderLayer, Module, Scope
from minitransformer.nn.attention import attention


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
    """For each head, a learned number for each offset. All the layers of a stack share it."""

    def __init__(self, config: Config, weights: Weights, stack: str) -> None:
        name = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        count = config.get("relative_attention_num_buckets", 32)
        self.table = weights.take(name, count, config["num_heads"])
        farthest = config.get("relative_attention_max_distance", 128)
        offsets = np.arange(-farthest, farthest + 1)
        self.buckets = Tensor(bucket(offsets, count, farthest, causal=stack == "decoder"))

    def __call__(self) -> Tensor:
        """-> (2 * farthest + 1, H)"""
        return self.table[self.buckets.data]


class Attention(Module):
    def __init__(self, config: Config, weights: Weights, name: str, bias: Any = None) -> None:
        self.heads, self.bias = config["num_heads"], bias
        width, inner = weights.width, self.heads * config["d_kv"]
        self.query, self.key, self.value = (
            weights.linear(f"{name}.{part}", width, inner, bias=False) for part in "qkv"
        )
        self.output = weights.linear(f"{name}.o", inner, width, bias=False)

    def __call__(self, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
        q, k, v = self.query(x), self.key(memory), self.value(memory)
        q = q * (q.shape[1] // self.heads) ** 0.5  # T5 does not divide by sqrt(d_k), as we will
        attend = partial(relative_attention, bias=self.bias()) if self.bias else attention
        return self.output(attend(q, k, v, scope=scope, heads=self.heads))


def feed_forward(config: Config, weights: Weights, name: str) -> GatedFeedForward:
    """The paper's ReLU network or, from T5 1.1 on, one gated by GELU."""
    gated, sizes = config.get("feed_forward_proj") == "gated-gelu", (weights.width, config["d_ff"])
    gate = weights.linear(f"{name}.wi_0", *sizes, bias=False) if gated else None
    inner = weights.linear(f"{name}.wi_1" if gated else f"{name}.wi", *sizes, bias=False)
    outer = weights.linear(f"{name}.wo", *sizes[::-1], bias=False)
    activation = config.get("dense_act_fn", "gelu_new" if gated else "relu")
    return GatedFeedForward(activation, inner, outer, gate)


def stack_of(config: Config, weights: Weights, stack: str, depth: int) -> tuple[list[Any], Any]:
    """The layers of the encoder or of the decoder, and its last norm."""
    bias, eps = RelativeBias(config, weights, stack), config.get("layer_norm_epsilon", 1e-6)
    kind, last = (EncoderLayer, 1) if stack == "encoder" else (DecoderLayer, 2)
    layers = []
    for name in (f"{stack}.block.{i}.layer" for i in range(depth)):
        norms = [pre_norm(weights.rms_norm(f"{name}.{i}.layer_norm", eps)) for i in range(last + 1)]
        parts = {
            "self_attention": Attention(config, weights, f"{name}.0.SelfAttention", bias),
            "around_self": norms[0],
            "feed_forward": feed_forward(config, weights, f"{name}.{last}.DenseReluDense"),
            "around_feed_forward": norms[last],
        }
        if kind is DecoderLayer:
            parts["cross_attention"] = Attention(config, weights, f"{name}.1.EncDecAttention")
            parts["around_cross"] = norms[1]
        layers.append(assemble(kind, **parts))
    return layers, weights.rms_norm(f"{stack}.final_layer_norm", eps)


class T5(EncoderDecoder):
    MODEL_TYPE = "t5"
    SUPPORTED: ClassVar = {
        "feed_forward_proj": ["relu", "gated-gelu"],
        "dense_act_fn": [*ACTIVATIONS],
    }
    TABLES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")

    def __init__(self, config: Config, weights: Weights) -> None:
        # The first T5 projects with its embedding matrix, and scales. T5 1.1 does neither.
        scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        start, sizes = config.get("decoder_start_token_id", 0), self.sizes(config)
        self.embedding = weights.embedding(start, output_scale=weights.width**-0.5 if scaled else 1)
        self.encoder, self.encoder_norm = stack_of(config, weights, "encoder", sizes["layers"])
        depth = sizes["decoder_layers"]
        self.decoder, self.decoder_norm = stack_of(config, weights, "decoder", depth)

    @staticmethod
    def sizes(config: Config) -> dict[str, Any]:
        return {
            "layers": config["num_layers"],
            "decoder_layers": config.get("num_decoder_layers", config["num_layers"]),
            "d_model": config["d_model"],
            "d_ff": config["d_ff"],
            "heads": config["num_heads"],
            "d_k": config["d_kv"],
            "d_v": config["d_kv"],
            "norm": "pre",
            "max_length": config.get("n_positions", 512),
            "dropout": config.get("dropout_rate", 0.1),
        }

    @staticmethod
    def directions(config: Config) -> list[tuple[str, str]]:
        tasks = " ".join(config.get("task_specific_params", {}))
        return re.findall(r"translation_([a-z]+)_to_([a-z]+)", tasks)

    @staticmethod
    def task_prefix(languages: tuple[str, str] | None, vocabulary: Collection[str]) -> str:
        if languages is None:
            raise UserError("Give --langs, such as en-de: this model is told what to translate.")
        return f"translate {name_of(languages[0])} to {name_of(languages[1])}:"
