"""GPT-2 (Radford et al., 2019).

It is the paper's decoder without encoder-decoder attention, and with three changes: the norm comes
before each sub-layer, the positions are learned, and GELU replaces ReLU.
"""

from typing import Any, ClassVar

import numpy as np

from minitransformer.models.base import DecoderOnly
from minitransformer.models.config import Config
from minitransformer.models.layers import ACTIVATIONS, GatedFeedForward, assemble, pre_norm
from minitransformer.models.weights import Weights
from minitransformer.nn import EncoderLayer, Linear, MultiHeadAttention
from minitransformer.ops.layer_norm import EPSILON


def layer(config: Config, weights: Weights, name: str) -> EncoderLayer:
    width, d_ff = weights.width, GPT2.sizes(config)["d_ff"]

    def linear(part: str, d_in: int, d_out: int, columns: slice = slice(None)) -> Linear:
        """GPT-2 stores W as the paper does, (d_in, d_out)."""

        def view(array: np.ndarray) -> np.ndarray:
            return array[..., columns]

        weight = weights.take(f"{name}.{part}.weight", d_in, d_out, view=view)
        bias = weights.take(f"{name}.{part}.bias", d_out, view=view)
        return assemble(Linear, weight=weight, bias=bias)

    # One published matrix makes the queries, keys and values, side by side.
    linears = {
        role: linear("attn.c_attn", width, 3 * width, slice(i * width, (i + 1) * width))
        for i, role in enumerate(("query", "key", "value"))
    }
    linears["output"] = linear("attn.c_proj", width, width)
    inner, outer = linear("mlp.c_fc", width, d_ff), linear("mlp.c_proj", d_ff, width)
    return assemble(
        EncoderLayer,
        self_attention=assemble(MultiHeadAttention, heads=config["n_head"], **linears),
        around_self=pre_norm(weights.layer_norm(f"{name}.ln_1")),
        feed_forward=GatedFeedForward(config.get("activation_function", "gelu_new"), inner, outer),
        around_feed_forward=pre_norm(weights.layer_norm(f"{name}.ln_2")),
    )


class GPT2(DecoderOnly):
    MODEL_TYPE = "gpt2"
    SUPPORTED: ClassVar = {
        "activation_function": [*ACTIVATIONS],
        "layer_norm_epsilon": [EPSILON],
        "scale_attn_weights": [True],
        "scale_attn_by_inverse_layer_idx": [False],
        "add_cross_attention": [False],
    }
    TABLES = ("transformer.wte.weight",)
    PREFIX = "transformer."

    def __init__(self, config: Config, weights: Weights) -> None:
        places = weights.take("transformer.wpe.weight", config["n_positions"], weights.width)
        self.embedding = weights.embedding(config["bos_token_id"], places=places)
        depth = config["n_layer"]
        self.layers = [layer(config, weights, f"transformer.h.{i}") for i in range(depth)]
        self.norm = weights.layer_norm("transformer.ln_f")

    @staticmethod
    def sizes(config: Config) -> dict[str, Any]:
        return {
            "layers": config["n_layer"],
            "d_model": config["n_embd"],
            "d_ff": config.get("n_inner", 4 * config["n_embd"]),
            "heads": config["n_head"],
            "norm": "pre",
            "positions": "learned",
            "max_length": config["n_positions"],
            "dropout": config.get("resid_pdrop", 0.1),
        }
