"""Each piece's kernel runs only if its check has passed, in this precision and at these sizes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from minitransformer.guard.changes import has_users_parts
from minitransformer.kernels.cuda.attention import WIDEST_HEAD, built_in_projections, head_widths
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.first_use import Check, Verdict, name_of
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.norm import WIDEST, layer_norm_by_reference
from minitransformer.kernels.cuda.precision import Precision, by_reference, precision
from minitransformer.nn import ModelConfig
from minitransformer.pieces import Kernel, Table

MULTIPLYING = {"linear", "feed_forward", "multi_head_attention", "output_logits", "output_loss"}
IN_BETWEEN = {"embed", "layer_norm", "add_and_norm", "add_dropped"}
NOT_OURS = (0, 0)  # the sizes of a user's own layers, which the kernels leave to the references
GUARDED: set[Callable[..., Any]] = set()  # each kernel's function, behind its check


def heads_of_layer(layer: Any) -> tuple[int, ...]:
    return tuple(head_widths(layer).values()) if built_in_projections(layer) else NOT_OURS


def heads_of_model(model: Any) -> tuple[int, ...]:
    if has_users_parts(model):
        return NOT_OURS
    return tuple(head_widths(model.decoder[0].self_attention).values())


# From a piece's first argument to the sizes that its kernel is compiled for.
SIZES: dict[str, Callable[[Any], tuple[int, ...]]] = {
    "layer_norm": lambda x: x.shape[-1:],
    "add_and_norm": lambda x: x.shape[-1:],
    "multi_head_attention": heads_of_layer,
    "start_decoding": heads_of_model,
}


def check_of(name: str, chosen: Precision, sizes: tuple[int, ...]) -> Check:
    if name in MULTIPLYING:
        return Check(name, name_of(chosen.products), sizes)
    return Check(name, name_of(chosen.between) if name in IN_BETWEEN else "float32", sizes)


def is_compiled(check: Check) -> bool:
    """At other sizes a kernel steps aside by itself, so there is nothing to check."""
    widest = WIDEST if len(check.sizes) == 1 else WIDEST_HEAD
    return all(size % 8 == 0 and 0 < size <= widest for size in check.sizes)


def guarded(kernel: Kernel) -> Kernel:
    name, function = kernel.replaces, kernel.function
    first = next(iter(inspect.signature(function).parameters))

    @functools.wraps(function)
    def if_checked(*arguments: Any, **constants: Any) -> Any:
        x, chosen = arguments[0] if arguments else constants[first], precision()
        if name == "layer_norm":  # which computes in the dtype that it is given
            narrow = x.dtype == chosen.products
            chosen = chosen._replace(between=x.dtype if narrow else FLOAT32)
        check = check_of(name, chosen, SIZES[name](x) if name in SIZES else ())
        verdict = card().checker.verdict(check) if is_compiled(check) else Verdict()
        if not verdict.fault:
            return function(*arguments, **constants)
        reason = f"its kernel {verdict.reason}"
        if name == "layer_norm":
            return layer_norm_by_reference(reason, *arguments, **constants)
        return by_reference(name, reason, *arguments, **constants)

    GUARDED.add(if_checked)
    return dataclasses.replace(kernel, function=if_checked)


def sizes_in(config: ModelConfig) -> dict[str, tuple[int, ...]]:
    """What SIZES will find in a model of this shape."""
    heads, row = (config.key_width, config.value_width), (config.d_model,)
    return {name: row if name.endswith("norm") else heads for name in SIZES}


def check_ahead(table: Table, config: ModelConfig, chosen: Precision) -> set[str]:
    """Check what a run will use now, all at once and before its batches fill the GPU's memory.

    Returns the pieces that step aside in its training steps.
    """
    unused = {"add_and_norm"} if config.norm == "pre" else {"layer_norm", "add_dropped"}
    names = [name for name in table if table[name] in GUARDED and name not in unused]
    sizes, checker = sizes_in(config), card().checker
    training, validation = (
        [check_of(name, each, sizes.get(name, ())) for name in names]
        for each in (chosen, Precision())
    )
    checker.ensure(filter(is_compiled, [*training, *validation]))
    return {check.name for check in filter(is_compiled, training) if checker.verdict(check).fault}
