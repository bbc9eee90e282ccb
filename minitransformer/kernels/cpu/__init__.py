"""Fused NumPy kernels: fewer passes over memory, and every product one large BLAS call."""

from minitransformer.kernels import covers
from minitransformer.kernels.cpu.adam import adam_update
from minitransformer.kernels.cpu.attention import multi_head_attention
from minitransformer.kernels.cpu.beam import beam_search
from minitransformer.kernels.cpu.cache import start_decoding
from minitransformer.kernels.cpu.consistency import two_pass_loss
from minitransformer.kernels.cpu.continuations import best_continuations
from minitransformer.kernels.cpu.embed import embed
from minitransformer.kernels.cpu.linear import feed_forward, linear
from minitransformer.kernels.cpu.loss import output_loss
from minitransformer.kernels.cpu.norm import add_and_norm, layer_norm
from minitransformer.kernels.cpu.one_text import attention
from minitransformer.pieces import Kernel

KERNELS = (
    Kernel("embed", embed, covers.EMBED),
    Kernel("linear", linear, covers.LINEAR),
    Kernel("feed_forward", feed_forward, covers.FEED_FORWARD),
    Kernel("multi_head_attention", multi_head_attention, covers.MULTI_HEAD_ATTENTION),
    Kernel("attention", attention, covers.ATTENTION),
    Kernel("layer_norm", layer_norm),
    Kernel("add_and_norm", add_and_norm, covers.ADD_AND_NORM),
    Kernel("output_loss", output_loss, covers.OUTPUT_LOSS),
    Kernel("two_pass_loss", two_pass_loss, covers.TWO_PASS_LOSS),
    Kernel("adam_update", adam_update),
    Kernel("start_decoding", start_decoding, covers.DECODER),
    Kernel("best_continuations", best_continuations, covers.BEST_CONTINUATIONS),
    Kernel("beam_search", beam_search, covers.BEAM_SEARCH),
)
