"""Moved to folders/."""

from minitransformer.course.folders.shipped import CHECKOUT
from minitransformer.course.folders.workspace import chapters_folder, entries_in, init, write

__all__ = ["CHECKOUT", "chapters_folder", "entries_in", "init", "write"]
