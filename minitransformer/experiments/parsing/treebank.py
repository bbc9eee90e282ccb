"""Finding and reading a treebank's three splits."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from minitransformer.data.cache import digest_of, key_of
from minitransformer.data.corpora import NAMED
from minitransformer.data.hashes import sentence_hash
from minitransformer.data.readers.folders import STEMS
from minitransformer.data.text import read_lines
from minitransformer.experiments.parsing.trees import Tree, cleaned, parse_brackets
from minitransformer.messages import UserError, note

SPLITS = {"train": STEMS["train"], "dev": STEMS["val"], "test": STEMS["test"]}
WSJ_SECTIONS = {"train": range(2, 22), "dev": [22], "test": [23]}
CRAFT_ADDRESS = "https://github.com/UCDenver-ccp/CRAFT"


@dataclass(frozen=True)
class Treebank:
    trees: Callable[[str], list[Tree]]  # of "train", "dev" or "test", cleaned, read when asked for
    fingerprint: str

    def unseen(self, split: str) -> list[Tree]:
        """The trees of "dev" or "test" whose sentences do not occur in training."""
        found = [tree for tree in self.trees(split) if words_hash(tree) not in self._trained_on]
        if not found:
            raise UserError(
                f"Every {split} sentence is in the train split too, so none can be scored."
            )
        return found

    @cached_property
    def _trained_on(self) -> set[int]:
        return set(map(words_hash, self.trees("train")))


def words_hash(tree: Tree) -> int:
    return sentence_hash(" ".join(tree.words()))


def read_trees(path: str | Path, encoding: str = "utf-8-sig") -> list[Tree]:
    """A plain or .gz file's trees, on one line each or on many, without what `cleaned` removes."""
    found = parse_brackets(read_lines(Path(path).expanduser(), encoding), str(path))
    trees = [cleaned(tree) for _, _, tree in found]
    if not trees:
        raise UserError(f"{path} holds no trees.")
    if empty := sum(not tree.children for tree in trees):
        note(f"{path}: left out {empty:,} tree(s) with no words.")
    return [tree for tree in trees if tree.children]


def open_treebank(data: str, encoding: str = "utf-8-sig") -> Treebank:
    if data == "phrasebook":
        return Treebank(cache(generated_trees), "phrasebook")
    if data in NAMED:
        raise UserError(f"{data} has no trees. Give --data phrasebook, or a treebank's folder.")
    files = split_files(craft_folder() if data == "craft" else Path(data), encoding)

    def trees(split: str) -> list[Tree]:
        found = [tree for path in files[split] for tree in read_trees(path, encoding)]
        if not found:
            raise UserError(f"{files[split][0]} holds no tree with words.")
        return found

    digests = [[digest_of(path) for path in paths] for paths in files.values()]
    return Treebank(cache(trees), key_of(encoding, digests))


def generated_trees(split: str, count: int = 3000) -> list[Tree]:
    from minitransformer.data.phrasebook import examples

    every = examples("val" if split == "dev" else split)
    return [cleaned(Tree.of(each.tree)) for each in every[:: max(1, len(every) // count)]]


def craft_folder() -> Path:
    data = os.environ.get("MINITRANSFORMER_DATA")
    if data and (folder := Path(data).expanduser() / "craft").is_dir():
        return folder
    raise UserError(
        "CRAFT is not in $MINITRANSFORMER_DATA/craft, and is not downloaded for you. Run\n"
        f"  git clone --depth 1 {CRAFT_ADDRESS}   and add   --data CRAFT"
    )


def split_files(folder: Path, encoding: str) -> Mapping[str, Sequence[Path]]:
    if not folder.is_dir():
        problem = "it is a file" if folder.exists() else "there is no such folder"
        raise UserError(f"--data {folder}: {problem}. Give the folder with train, dev and test.")
    if (folder / "articles" / "ids").is_dir():
        return {split: craft_articles(folder, split, encoding) for split in SPLITS}
    files = sorted(path for path in folder.iterdir() if path.is_file())
    if not any(stem(path) == "train" for path in files) and (sections := wsj_sections(folder)):
        return sections
    found = {split: [p for p in files if stem(p) in stems] for split, stems in SPLITS.items()}
    for split, paths in found.items():
        if not paths:
            raise UserError(
                f"{folder} has no file named like {split}.trees. A treebank is three files named "
                "train, dev and test, CRAFT's repository, or the WSJ's folders of .mrg files."
            )
        if len(paths) > 1:
            raise UserError(f"Both {paths[0]} and {paths[1].name} exist; move one of them away.")
    return found


def stem(path: Path) -> str:
    return path.name.lower().partition(".")[0]


def craft_articles(folder: Path, split: str, encoding: str) -> list[Path]:
    listing = folder / "articles" / "ids" / f"craft-ids-{split}.txt"
    if not (names := " ".join(read_lines(listing, encoding)).split()):
        raise UserError(f"{listing} names no articles.")
    return [folder / "structural-annotation/treebank/penn" / f"{name}.tree" for name in names]


def wsj_sections(folder: Path) -> dict[str, list[Path]] | None:
    """The usual split of files such as wsj_2301.mrg, the first of section 23, at any depth."""
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("[Ww][Ss][Jj]_[0-9][0-9][0-9][0-9].[Mm][Rr][Gg]*")):
        if (first := files.setdefault(stem(path), path)) != path:
            raise UserError(f"Both {first} and {path} exist; give --data a folder with one copy.")
    if not files:
        return None
    needed = {number for numbers in WSJ_SECTIONS.values() for number in numbers}
    if missing := sorted(needed - {int(name[4:6]) for name in files}):
        raise UserError(
            f"{folder} lacks the WSJ's section(s) {', '.join(map(str, missing))}. For another "
            "split, join the trees into three files named train, dev and test."
        )
    return {
        split: [path for name, path in files.items() if int(name[4:6]) in numbers]
        for split, numbers in WSJ_SECTIONS.items()
    }
