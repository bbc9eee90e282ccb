"""Fused CUDA kernels, compiled through CuPy. Each .cu file lies beside the .py that launches it."""

from minitransformer.kernels import covers
from minitransformer.kernels.cuda import (
    adam,
    attention,
    cache,
    continuations,
    dropout,
    embed,
    linear,
    loss,
    norm,
    residual,
)
from minitransformer.kernels.cuda.guards import guarded
from minitransformer.pieces import Kernel

UNGUARDED = (
    Kernel("keep_mask", dropout.keep_mask),
    Kernel("embed", embed.embed, covers.EMBED),
    Kernel("linear", linear.linear, covers.LINEAR),
    Kernel("feed_forward", linear.feed_forward, covers.FEED_FORWARD),
    Kernel("multi_head_attention", attention.multi_head_attention, covers.MULTI_HEAD_ATTENTION),
    Kernel("layer_norm", norm.layer_norm),
    Kernel("add_and_norm", norm.add_and_norm, covers.ADD_AND_NORM),
    Kernel("add_dropped", residual.add_dropped, covers.DROPOUT | {"add", "unbroadcast"}),
    Kernel("output_logits", loss.output_logits, covers.OUTPUT_LOGITS),
    Kernel("output_loss", loss.output_loss, covers.OUTPUT_LOSS),
    Kernel("adam_update", adam.adam_update),
    Kernel("start_decoding", cache.start_decoding, covers.CACHED_ATTENTION | {"linear", "add"}),
    Kernel("best_continuations", continuations.best_continuations, covers.BEST_CONTINUATIONS),
)
KERNELS = tuple(map(guarded, UNGUARDED))
