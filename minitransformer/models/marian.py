"""Marian (Junczys-Dowmunt et al., 2018), the architecture of OPUS-MT's models and of our exports.

It is the paper's model with the sines before the cosines, a bias on the logits, and often SiLU.
"""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.data.languages import codes_for
from minitransformer.messages import UserError
from minitransformer.models.base import EncoderDecoder
from minitransformer.models.config import Config, require
from minitransformer.models.layers import ACTIVATIONS, GatedFeedForward, assemble
from minitransformer.models.weights import Weights
from minitransformer.nn import DecoderLayer, EncoderLayer, MultiHeadAttention, Residual
from minitransformer.nn.embedding import sinusoids

PROJECTIONS = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}


def layer(config: Config, weights: Weights, stack: str, index: int) -> Any:
    name, width, d_ff = f"model.{stack}.layers.{index}", weights.width, config[f"{stack}_ffn_dim"]

    def attention(kind: str) -> MultiHeadAttention:
        linears = {
            ours: weights.linear(f"{name}.{kind}.{theirs}", width, width)
            for ours, theirs in PROJECTIONS.items()
        }
        return assemble(MultiHeadAttention, heads=config[f"{stack}_attention_heads"], **linears)

    def around(kind: str) -> Residual:
        norm = weights.layer_norm(f"{name}.{kind}_layer_norm")
        return assemble(Residual, norm=norm, pre_norm=False)

    inner = weights.linear(f"{name}.fc1", width, d_ff)
    outer = weights.linear(f"{name}.fc2", d_ff, width)
    parts = {
        "self_attention": attention("self_attn"),
        "around_self": around("self_attn"),
        "feed_forward": GatedFeedForward(config["activation_function"], inner, outer),
        "around_feed_forward": around("final"),
    }
    if stack == "encoder":
        return assemble(EncoderLayer, **parts)
    cross = {"cross_attention": attention("encoder_attn"), "around_cross": around("encoder_attn")}
    return assemble(DecoderLayer, **parts, **cross)


class Marian(EncoderDecoder):
    MODEL_TYPE = "marian"
    SUPPORTED: ClassVar = {
        "share_encoder_decoder_embeddings": [True],
        "separate_vocabs": [False],
        "normalize_before": [False],
        "normalize_embedding": [False],
        "static_position_embeddings": [True],
    }
    TABLES = tuple(
        f"model.{name}.weight"
        for name in ("shared", "encoder.embed_tokens", "decoder.embed_tokens")
    )
    PREFIX = "model."

    def __init__(self, config: Config, weights: Weights) -> None:
        width, size = weights.width, config["vocab_size"]
        sines_first = np.r_[0:width:2, 1:width:2]
        places = sinusoids(config["max_position_embeddings"], width)[:, sines_first]
        bias = weights.take("final_logits_bias", 1, size, view=lambda b: b[0], by_token=True)
        bias.requires_grad = False  # as in transformers
        self.embedding = weights.embedding(
            config["decoder_start_token_id"],
            places=Tensor(np.ascontiguousarray(places, np.float32)),
            scale=width**0.5 if config.get("scale_embedding") else 1.0,
            output_bias=bias,
        )
        self.encoder, self.decoder = (
            [layer(config, weights, stack, i) for i in range(config[f"{stack}_layers"])]
            for stack in ("encoder", "decoder")
        )
        self.encoder_norm = self.decoder_norm = None

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        require("activation_function", config["activation_function"], [*ACTIVATIONS])

    @staticmethod
    def sizes(config: Config) -> dict[str, Any]:
        return {
            "layers": config["encoder_layers"],
            "decoder_layers": config["decoder_layers"],
            "d_model": config["d_model"],
            "d_ff": config["encoder_ffn_dim"],
            "heads": config["encoder_attention_heads"],
            "max_length": config["max_position_embeddings"],
            "dropout": config.get("dropout", 0.1),
        }

    @staticmethod
    def directions(config: Config) -> list[tuple[str, str]]:
        """A model of several languages gives a group's name or a list, and not a code."""
        source, target = config.get("source_lang", ""), config.get("target_lang", "")
        is_pair = all(len(code) == 2 and code.islower() for code in (source, target))
        return [(source, target)] if is_pair and source != target else []

    @staticmethod
    def task_prefix(languages: tuple[str, str] | None, vocabulary: Collection[str]) -> str:
        """A model that writes several languages has a token such as >>fr<< for each."""
        codes = [token[2:-2] for token in vocabulary if token[:2] + token[-2:] == ">><<"]
        if not codes:
            return ""
        if languages and (found := codes_for(languages[1], codes)):
            return f">>{found[0]}<<"
        raise UserError(f"Give --langs, with a target that this model has: {', '.join(codes)}.")
