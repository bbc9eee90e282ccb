"""Text that another toolkit has already split into subwords."""

import re
from collections.abc import Iterable

from minitransformer.messages import note

# subword-nmt writes "ren@@ nt", and sentencepiece "▁ren nt".
_MARK = re.compile(r"[^\s@]@@ \S|(?:^| )▁\w")


def segmentation_warning(lines: Iterable[str], name: str) -> str | None:
    """A warning if more than one line in 20 has a subword mark. A few may only be quoting one."""
    total, marked, example = 0, 0, ""
    for line in lines:
        total += 1
        if mark := _MARK.search(line):
            marked += 1
            example = example or line[max(0, mark.start() - 15) : mark.end() + 15]
    if marked * 20 <= total:
        return None
    return (
        f"Warning: {name} is already split into subwords ({example!r}), in {marked:,} of "
        f"{total:,} lines checked. The marks are read and scored as text: give the raw text."
    )


def warn_if_segmented(lines: Iterable[str], name: str) -> None:
    if warning := segmentation_warning(lines, name):
        note(warning)
