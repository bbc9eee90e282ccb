"""Moved to folders/."""

from minitransformer.course.folders.shipped import source_folder

__all__ = ["source_folder"]
