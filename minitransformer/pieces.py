"""Replaceable pieces: one model, whoever's code computes it.

The model calls functions marked @piece, whose body is the readable reference. A table of
overrides says what runs in a piece's place: a tuned kernel, or a user's own version.
"""

import difflib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeAlias, TypeVar, overload

from minitransformer.bare_weights import on_bare_weights, with_bare_override
from minitransformer.messages import UserError

Function: TypeAlias = Callable[..., Any]
Table: TypeAlias = Mapping[str, Function]
F = TypeVar("F", bound=Function)

REFERENCES: dict[str, Function] = {}
# Every piece of the library, also those whose modules a program has not imported yet.
MODEL = {"topological_order", "backpropagate", "unbroadcast", "add", "subtract", "multiply"}
MODEL |= {"divide", "power", "matmul", "reduce_sum", "reshape", "transpose", "gather", "relu"}
MODEL |= {"exp", "log", "tanh", "sigmoid", "keep_mask", "dropout", "layer_norm", "softmax"}
MODEL |= {"log_softmax", "mask_scores", "smoothed_targets", "cross_entropy", "named_parameters"}
MODEL |= {"linear", "feed_forward", "add_dropped", "add_and_norm", "pack_layout", "shift_right"}
MODEL |= {"scaled_dot_product_attention", "padding_mask", "causal_mask", "split_heads"}
MODEL |= {"merge_heads", "attention", "multi_head_attention", "sinusoids", "embed", "encode"}
MODEL |= {"output_logits", "output_loss", "encoder_layer", "decoder_layer", "decode", "build"}
MODEL |= {"causal_stack"}
SEARCH = {"start_decoding", "extend_cache", "reorder_cache", "greedy_search", "beam_search"}
SEARCH |= {"best_continuations", "length_penalty", "can_still_win"}
SEARCH |= {"tempered_softmax", "keep_top_k", "keep_top_p", "slide_context", "shared_start"}
SEARCH |= {"draft_tokens", "keep_probability", "residual_distribution", "verify_draft"}
SEARCH |= {"quantize_rows", "dequantize_rows"}  # like a search, they act on a finished model
# What the trainer's forward and backward passes call, besides the model.
PASSES = {"accumulate_gradients", "two_pass_loss", "distillation_loss", "masked_loss", "dpo_loss"}
PASSES |= {"label_log_probabilities", "sum_by_reply", "clipped_objective", "kl_estimate"}
TRAINER = PASSES | {"token_batches", "learning_rate", "clip_norm", "adam_update", "average_weights"}
TRAINER |= {"build_optimizer", "rate_schedule", "cut_windows", "bits_per_byte"}
TRAINER |= {"reply_mask", "group_advantages"}

_table: ContextVar[Table] = ContextVar("table", default=MappingProxyType({}))
_covered_by: dict[Function, frozenset[str]] = {}  # for each kernel's function


@overload
def piece(reference: F, /) -> F: ...
@overload
def piece(name: str, /, *weights: str) -> Callable[[F], F]: ...
def piece(what: Any, /, *weights: str) -> Any:
    """Make a function replaceable under its own name, or a layer's method under this name.

    What replaces a method takes the layer as its first argument. If `weights` names some of the
    layer's weights, it takes those after the inputs instead, and not the layer.
    """
    if isinstance(what, str):
        return functools.partial(method_piece, what, weights)
    name, REFERENCES[what.__name__] = what.__name__, what

    @functools.wraps(what)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        return _table.get().get(name, what)(*args, **kwargs)

    return dispatch


def method_piece(name: str, weights: tuple[str, ...], method: Function) -> Function:
    if not weights:
        method.__name__ = name
        return piece(method)
    REFERENCES[name] = on_bare_weights(name, weights, method)
    return with_bare_override(name, weights, method, lambda: _table.get().get(name), is_kernel)


def call(name: str, *args: Any, **kwargs: Any) -> Any:
    """Run a piece by its name."""
    return _table.get().get(name, REFERENCES[name])(*args, **kwargs)


def is_kernel(function: Function) -> bool:
    return function in _covered_by


def using(table: Table) -> AbstractContextManager[None]:
    """Within this block, each function of the table runs in place of the piece that it names.

    Nested blocks add up, and the inner one wins. A kernel never displaces or bypasses your code.
    """
    check_names(table)
    outer = stand_ins()
    own = own_pieces(outer) | own_pieces(table)
    tuned = {
        name: function
        for name, function in {**outer, **table}.items()
        if name not in own and _covered_by[function].isdisjoint(own)
    }
    return only(tuned | own)


@contextmanager
def only(table: Table) -> Iterator[None]:
    """Within this block, exactly these overrides are in force. only({}) runs the references."""
    token = _table.set(table)
    try:
        yield
    finally:
        _table.reset(token)


def stand_ins() -> Table:
    """The overrides now in force."""
    return _table.get()


def own_pieces(table: Table) -> dict[str, Function]:
    """The overrides that are a user's, and not kernels."""
    return {name: function for name, function in table.items() if not is_kernel(function)}


def names() -> set[str]:
    """The name of every piece: the library's, and any that a program has marked."""
    return REFERENCES.keys() | MODEL | SEARCH | TRAINER


def check_names(table: Table) -> None:
    """A misspelt piece would never be called, and ours would run in its place."""
    for name in table:
        if name not in REFERENCES and name not in names():
            [nearest] = difflib.get_close_matches(str(name).lower(), names(), n=1, cutoff=0)
            raise UserError(f"There is no piece {name!r}. Did you mean {nearest!r}?")


@dataclass(frozen=True)
class Kernel:
    """A tuned version of one piece, which also does the work of the pieces that it covers."""

    replaces: str
    function: Function
    covers: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        _covered_by[self.function] = self.covers


def choose(kernels: Iterable[Kernel], own: Table) -> Table:
    """A table of the user's own pieces, and of each kernel that would bypass none of them."""
    tuned = {
        kernel.replaces: kernel.function for kernel in kernels if kernel.covers.isdisjoint(own)
    }
    return tuned | dict(own)
