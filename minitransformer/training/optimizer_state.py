"""Saving and restoring any optimizer, by the arrays and numbers that its attributes hold.

Each is stored under its path, such as `states/embedding.table/mean`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from minitransformer.backend import Array
from minitransformer.messages import UserError

THE_MODELS = {"weights", "gradients"}  # the attributes that refer to the model's own arrays


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list | tuple):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}/{key}" if path else str(key))
    elif isinstance(value, np.random.Generator):
        yield path, value.bit_generator.state
    elif isinstance(value, int | float) or hasattr(value, "tobytes"):  # NumPy's or CuPy's
        yield path, value


def state_of(optimizer: Any) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays, and what goes in JSON."""
    found = dict(leaves({k: v for k, v in vars(optimizer).items() if k not in THE_MODELS}))
    arrays = {path: value for path, value in found.items() if hasattr(value, "tobytes")}
    return arrays, {path: value for path, value in found.items() if path not in arrays}


def restore_state(optimizer: Any, saved: dict[str, Any]) -> None:
    """Also makes what the optimizer would have made at its first step."""
    for path in state_of(optimizer)[0].keys() - saved.keys():
        raise UserError(f"The checkpoint lacks the optimizer's {path}. Key its state by name.")
    for path in sorted(saved, key=lambda path: (len(path), path)):  # a list's 9 before its 10
        restored(vars(optimizer), path.split("/"), saved[path])


def restored(holder: Any, keys: list[str], value: Any) -> Any:
    """The holder, with the value in the place that these keys lead to."""
    if not keys:
        if isinstance(holder, np.random.Generator):
            holder.bit_generator.state = value
        elif getattr(holder, "ndim", 0) and holder.shape == value.shape:
            holder[...] = value  # in place, since threads and CUDA graphs refer to it
        else:
            return value
        return holder
    key: Any = int(keys[0]) if keys[0].isdecimal() else keys[0]
    if holder is None:
        holder = [] if isinstance(key, int) else {}
    if isinstance(holder, dict):
        key = keys[0] if keys[0] in holder else key
        holder[key] = restored(holder.get(key), keys[1:], value)
        return holder
    holder = list(holder) if isinstance(holder, tuple) else holder
    holder += [None] * (key + 1 - len(holder))
    holder[key] = restored(holder[key], keys[1:], value)
    return holder
