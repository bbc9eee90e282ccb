"""The course's files as they were shipped, even where someone has since worked in them.

In a clone, git has them. A download has no history: there the list in `.shipped` says which files
are unchanged, and those are copied to `.originals/` on installation or first use.

The wheel's build runs this file alone, so it imports only the standard library. Run as a script,
it rewrites `.shipped` from what is staged in git.
"""

import hashlib
import os
import subprocess
import uuid
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

FOLDERS = ("chapters", "docs", "examples", "exercises")
LISTED_FOLDERS = ("chapters", "examples", "exercises")  # those that a learner runs or edits
LIST, ORIGINALS = ".shipped", ".originals"
MARKING_NOTES = "docs/marking-notes.md"
AUTHOR_VARIABLE = "MINITRANSFORMER_AUTHOR"
UPSTREAMS = ("upstream/main", "@{upstream}", "origin/HEAD")  # the first is a fork's usual remote

COURSE = Path(__file__).resolve().parents[1]
CHECKOUT = COURSE.parents[1]
# The wheel carries the folders inside the package; a checkout has them beside it.
ROOT = COURSE if (COURSE / LIST).is_file() else CHECKOUT


def source_folder(name: str) -> Path:
    """One of FOLDERS, as it is now."""
    return ROOT / name


def is_authored(root: Path) -> bool:
    """Whether the edits in this checkout are changes to the course, and not a learner's work."""
    named = os.environ.get(AUTHOR_VARIABLE)
    return bool(named) and Path(named or "").expanduser().resolve() == root.resolve()


def blob_id(content: bytes) -> str:
    """The name under which git stores this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def ids_of(content: bytes) -> set[str]:
    """On Windows, git may have changed the line ends."""
    return {blob_id(each) for each in {content, content.replace(b"\r\n", b"\n")}}


class Shipped:
    """The shipped files of a clone, a download or an installed package, by their path in it."""

    def __init__(self, root: Path = ROOT) -> None:
        self.root = root
        self.commit: str | None = None
        self.known: tuple[str, ...] = ()  # the folders that `ids` covers; others are taken as found
        self.ids: dict[str, set[str]] = {}
        if is_authored(root):
            return
        if (root / ".git").exists() and (commit := self.published_commit()):
            self.commit, self.known = commit, FOLDERS
            self.ids = {name: {blob} for name, blob in self.tree(commit, FOLDERS).items()}
            self.ids |= self.stubs_answered_in_a_fork()
        elif (root / LIST).is_file():
            self.known, self.ids = LISTED_FOLDERS, read_list(root / LIST)

    def git(self, *arguments: str) -> bytes | None:
        """What the command prints. None if it fails, or if there is no git."""
        command = ["git", "--literal-pathspecs", "-C", str(self.root), *arguments]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError:
            return None
        return None if done.returncode else done.stdout

    def git_line(self, *arguments: str) -> str | None:
        return os.fsdecode(self.git(*arguments) or b"").strip() or None

    def git_items(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self.git(command, "-z", *arguments) or b"").split("\0")[:-1]

    def tree(self, commit: str, folders: tuple[str, ...]) -> dict[str, str]:
        rows = (row.split("\t", 1) for row in self.git_items("ls-tree", "-r", commit, *folders))
        return {name: fields.split()[2] for fields, name in rows}

    def published_commit(self) -> str | None:
        """The last commit that came from upstream, since a learner may commit their work too."""
        for upstream in UPSTREAMS:
            if base := self.git_line("merge-base", upstream, "HEAD"):
                if self.git_line("diff", "--name-only", base, "HEAD", "minitransformer/course"):
                    break  # local commits change the checks, and the stubs must match those
                # While a pull waits on a conflict, the package is already the new one.
                return self.git_line("merge-base", upstream, "HEAD", "MERGE_HEAD") or base
        return self.git_line("rev-parse", "--verify", "HEAD")

    def stubs_answered_in_a_fork(self) -> dict[str, set[str]]:
        """The listed stubs, where an answer was pushed to the very repository that is pulled."""
        listed = read_list(self.root / LIST) if (self.root / LIST).is_file() else {}

        def blanks(blobs: set[str]) -> int:
            return (self.blob(min(blobs)) or b"").count(b"raise NotImplementedError")

        return {
            name: blobs
            for name, blobs in listed.items()
            if name.startswith("exercises/") and blobs.isdisjoint(self.ids.get(name, blobs))
            if blanks(blobs) > blanks(self.ids[name])
        }

    def names(self) -> list[str]:
        folders = (self.root / folder for folder in FOLDERS if folder not in self.known)
        found = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        names = {*self.ids, *(path.relative_to(self.root).as_posix() for path in found)}
        return sorted(
            name
            for name in names - {MARKING_NOTES}
            if not any(part.startswith(".") or part == "__pycache__" for part in name.split("/"))
        )

    def is_original(self, name: str, content: bytes) -> bool:
        if name.startswith(self.known):
            return not ids_of(content).isdisjoint(self.ids.get(name, ()))
        original = read_file(self.root / name)
        return original is not None and not ids_of(content).isdisjoint(ids_of(original))

    def read(self, name: str) -> bytes | None:
        """None if the file was changed before any copy of it was kept."""
        content = read_file(self.root / name)
        if not name.startswith(self.known) or (
            content is not None and self.is_original(name, content)
        ):
            return content
        originals = map(self.blob, sorted(self.ids.get(name, ())))
        return next((original for original in originals if original is not None), None)

    def blob(self, blob: str) -> bytes | None:
        if self.commit:
            return self.git("cat-file", "blob", blob)
        return read_file(self.root / ORIGINALS / blob)

    def path(self, name: str) -> Path:
        """A file that holds the original. Where `read` finds none, it does not exist."""
        original = self.read(name)
        if original is None:
            return self.root / ORIGINALS / name
        return self.root / name if original == read_file(self.root / name) else self.keep(original)

    def keep(self, content: bytes) -> Path:
        path = self.root / ORIGINALS / blob_id(content)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            draft = path.with_name(uuid.uuid4().hex)
            draft.write_bytes(content)
            draft.replace(path)
        return path

    def keep_originals(self) -> None:
        """In a download, copy each file that is still as shipped."""
        if self.commit or self.root == COURSE:
            return
        with suppress(OSError):  # nobody can work in a folder that is read-only
            for name in self.ids:
                if (original := self.read(name)) is not None:
                    self.keep(original)


@cache
def of_this_package() -> Shipped:
    """As of the first call, which suits the checks that this process has loaded."""
    return Shipped()


def read_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def read_list(path: Path) -> dict[str, set[str]]:
    """Git merges the list by keeping the lines of both sides, so a file may have several."""
    ids = defaultdict(set)
    for line in path.read_text(encoding="utf-8").splitlines():
        blob, _, name = line.partition(" ")
        ids[name].add(blob)
    return dict(ids)


def as_list(ids: dict[str, str]) -> bytes:
    listed = sorted(name for name in ids if name.startswith(LISTED_FOLDERS))
    return "".join(f"{ids[name]} {name}\n" for name in listed).encode()


if __name__ == "__main__":
    checkout = Shipped(CHECKOUT)
    if not (staged := checkout.git_line("write-tree")):
        raise SystemExit(f"{LIST} is made from git's index, which is missing or has conflicts.")
    (CHECKOUT / LIST).write_bytes(as_list(checkout.tree(staged, LISTED_FOLDERS)))
