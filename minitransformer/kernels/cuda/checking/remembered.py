"""Verdicts on disk, for as long as the card, its software and our source stay the same.

Each verdict is a file of its own, written atomically. So processes that start together, such as
the ranks of one run, need no lock: at worst they repeat each other's checks.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from minitransformer import __version__
from minitransformer.data.cache import cache_folder, hash_file, key_of
from minitransformer.files import CannotWrite, write_atomically
from minitransformer.kernels.cuda import launcher
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.checking.checker import Checker
from minitransformer.kernels.cuda.checking.child import NoVerdict, decoded, in_child
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.messages import note

FORMAT = 1
PACKAGE = Path(__file__).parents[3]


def sources() -> list[str]:
    """Of the kernels, and of the references, which a learner may edit."""
    textbook = (PACKAGE / name for name in ("autograd", "ops", "nn", "optim", "search"))
    files = [path for each in (launcher.FOLDER, *textbook) for path in sorted(each.rglob("*"))]
    return [hash_file(path, "sha256") for path in files if path.suffix in (".cu", ".cuh", ".py")]


class RememberingChecker(Checker):
    """Looks a verdict up on disk, or else has a child process find it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    @cached_property
    def folder(self) -> Path:
        gpu = card()
        identity = FORMAT, gpu.name, gpu.capability, gpu.versions(), __version__, sources()
        return cache_folder() / "gpu-checks" / key_of(*identity)

    def say_once(self, topic: str, message: str) -> None:
        if topic not in self.said:
            self.said.add(topic)
            note(message)

    def load(self) -> None:
        for path in self.folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError):  # an unreadable one is checked again
                check, fault, detail = json.loads(path.read_bytes())
                self.verdicts.setdefault(*decoded(check, fault, detail))

    def ensure(self, checks: Iterable[Check]) -> None:
        self.load()
        if missing := self.unknown(checks):
            self.say_once("start", "Checking the kernels against their references, on first use.")
            self.run(missing)

    def forget(self) -> dict[Check, Verdict]:
        self.load()
        for path in self.folder.glob("*.json"):
            with suppress(OSError):
                path.unlink()
        return super().forget()

    def run(self, checks: list[Check]) -> None:
        try:
            while "no child" not in self.said and (missing := self.unknown(checks)):
                for check, verdict in in_child(missing, self.verdicts):
                    self.record(check, verdict)
        except NoVerdict as cause:  # as when the GPU is set to admit one process at a time
            self.say_once(
                "no child",
                f"A second process cannot check the kernels ({str(cause).rstrip('.')}), so this "
                "one does. If it hangs, use --reference-ops.",
            )
        super().run(checks)

    def record(self, check: Check, verdict: Verdict) -> None:
        super().record(check, verdict)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            content = json.dumps([check, *verdict]).encode()
            write_atomically(self.folder / f"{key_of(check)}.json", content)
        except (OSError, CannotWrite):
            self.say_once(
                "not saved",
                f"Cannot write to {self.folder.parent}, so the next run will repeat the checks. "
                "Set MINITRANSFORMER_CACHE to a writable folder.",
            )
