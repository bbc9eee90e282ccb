"""The course: its exercises, their checker, and the helpers that the chapters call."""

from minitransformer.course.notebook import (
    begin,
    check,
    edit,
    folder,
    hint,
    load,
    own_pieces,
    passed,
    reset,
    solution,
    status,
    update,
)

__all__ = [
    "begin",
    "check",
    "edit",
    "folder",
    "hint",
    "load",
    "own_pieces",
    "passed",
    "reset",
    "solution",
    "status",
    "update",
]
