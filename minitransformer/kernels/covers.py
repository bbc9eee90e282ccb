"""The pieces that each fused piece calls, directly or indirectly.

A fused kernel does their work too: it "covers" them, and is not used if a user replaces one.
"""

from collections.abc import Callable
from typing import Any

LINEAR = frozenset({"matmul", "add", "unbroadcast"})
FEED_FORWARD = LINEAR | {"linear", "relu"}
DROPOUT = frozenset({"dropout", "keep_mask"})
ADD_AND_NORM = DROPOUT | {"add_dropped", "add", "unbroadcast", "layer_norm"}
EMBED = DROPOUT | {"gather", "multiply", "add", "unbroadcast"}
OUTPUT_LOGITS = frozenset({"matmul", "transpose", "unbroadcast"})
OUTPUT_LOSS = OUTPUT_LOGITS | {"output_logits", "cross_entropy", "log_softmax", "smoothed_targets"}
TWO_PASS_LOSS = OUTPUT_LOSS | {"softmax", "add", "multiply", "divide"}
ATTENTION = frozenset(
    {"scaled_dot_product_attention", "softmax", "mask_scores", "padding_mask", "causal_mask"}
    | {"split_heads", "merge_heads", "gather", "reshape", "transpose"}
    | {"matmul", "divide", "unbroadcast"}
)
MULTI_HEAD_ATTENTION = ATTENTION | LINEAR | {"attention", "linear"}
# A tuned decoder gives the layers no memory, so it needs the library's wiring too.
WIRING = frozenset({"decode", "decoder_layer", "multi_head_attention", "pack_layout"})
CACHED_ATTENTION = MULTI_HEAD_ATTENTION | WIRING | {"extend_cache", "reorder_cache"}
BEST_CONTINUATIONS = frozenset({"log_softmax"})
DECODER = CACHED_ATTENTION | {"output_logits"}
BEAM_SEARCH = BEST_CONTINUATIONS | {"best_continuations"}

# The functions, each wrapped in with_cache, whose work a tuned cache does.
CACHED = {
    "minitransformer.nn.attention.attention",
    "minitransformer.models.layers.relative_attention",
}


def require_covered(attend: Callable[..., Any]) -> None:
    """The guard on decoding meets this error first, and then takes the readable cache."""
    if f"{attend.__module__}.{attend.__name__}" not in CACHED:
        raise NotImplementedError(f"a tuned cache does not compute {attend.__name__}")
