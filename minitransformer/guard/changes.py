"""Which parts of a model are not as the library made them."""

from typing import Any

from minitransformer.bare_weights import is_librarys, unchanged
from minitransformer.nn.module import contents


def changed_parts(model: Any) -> list[str]:
    """The dotted names of the layers and functions that no kernel is written for."""
    found = contents(model)
    return [name or "the model" for name, part in found if callable(part) and not unchanged(part)]


def has_users_parts(model: Any) -> bool:
    """A published model has changed parts, but they are the library's own."""
    return any(callable(part) and not is_librarys(part) for _, part in contents(model))
