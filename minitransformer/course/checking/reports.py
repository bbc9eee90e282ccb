"""The texts that the command line and the notebooks both show."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from minitransformer.course.catalog import Entry, entries
from minitransformer.course.checking.verdict import (
    FAILED,
    NOT_CHECKED,
    NOT_STARTED,
    PASSED,
    Verdict,
)
from minitransformer.course.folders import workspace
from minitransformer.messages import UserError

COMMAND = re.compile(r"`?minitransformer course (hint|solution|reset|status)(?: (\d+\.\d+))?`?")


def for_a_cell(text: str) -> str:
    """The text, with each command that it recommends spelled as a call."""

    def call(found: re.Match[str]) -> str:
        return f'course.{found[1]}("{found[2]}")' if found[2] else f"course.{found[1]}()"

    return COMMAND.sub(call, text)


def started(verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
    """What a check without an ID shows: all that is started, or else the first exercise."""
    return [verdict for verdict in verdicts if verdict.state != NOT_STARTED] or verdicts[:1]


def tally(verdicts: Sequence[Verdict]) -> str:
    states = [verdict.state for verdict in verdicts]
    counts = ", ".join(f"{states.count(s)} {s}" for s in (PASSED, FAILED, NOT_STARTED))
    counts += f", {states.count(NOT_CHECKED)} {NOT_CHECKED}" if NOT_CHECKED in states else ""
    waiting = next((verdict for verdict in verdicts if verdict.state != PASSED), None)
    return f"{counts}." + (f" Next: {waiting.id}, in {waiting.file}" if waiting else "")


def status_table(verdicts: Sequence[Verdict]) -> str:
    width = max(len(verdict.name) for verdict in verdicts)
    rows = [
        f"{v.id:<6}{v.name:<{width}}  {v.state}" + (f" ({v.mistake})" if v.mistake else "")
        for v in verdicts
    ]
    return "\n".join([*rows, tally(verdicts)])


def progress_table(verdicts: Sequence[Verdict]) -> str:
    folders = {entry.id: entry.folder for entry in entries()}
    width = max(map(len, folders.values()))
    rows = []
    for folder, group in groupby(verdicts, lambda verdict: folders[verdict.id]):
        chapter = list(group)
        done = sum(verdict.state == PASSED for verdict in chapter)
        failed = ", ".join(verdict.id for verdict in chapter if verdict.state == FAILED)
        row = f"{folder:<{width}}  {done:>2} of {len(chapter):>2} passed"
        rows.append(f"{row}; failed: {failed}" if failed else row)
    return "\n".join([*rows, tally(verdicts)])


def reset(exercises: Path, wanted: str | int) -> str:
    """Put stubs back, and say where the answers went."""
    lines = []
    for entry in workspace.entries_in(exercises, wanted):
        backup = workspace.reset(exercises, entry)
        lines.append(
            f"{entry.id} is a stub again." + (f" Your version: {backup}" if backup else "")
        )
    return "\n".join(lines)


def hints(entry: Entry, exercises: Path, level: int | None = None) -> str:
    """The hints up to a level. By default, one more than the last time."""
    every = entry.load().hints
    if level is None:
        seen = exercises / ".hints"
        seen.mkdir(exist_ok=True)
        level = min(len(list(seen.glob(f"{entry.id}-*"))) + 1, len(every))
        (seen / f"{entry.id}-{level}").touch()
    if not 1 <= level <= len(every):
        raise UserError(f"The hints go from 1 to {len(every)}.")
    lines = [f"Hint {n} of {len(every)}: {text}" for n, text in enumerate(every[:level], 1)]
    last = f"Still stuck? minitransformer course solution {entry.id}"
    return "\n".join([*lines, "Ask again for the next." if level < len(every) else last])
