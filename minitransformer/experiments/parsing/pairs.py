"""A treebank as a parallel corpus: words on one side and moves on the other."""

from collections.abc import Iterable
from pathlib import Path

from minitransformer.experiments.parsing.moves import to_moves
from minitransformer.experiments.parsing.trees import Tree
from minitransformer.experiments.parsing.vocabulary import choose_tokens, token_for
from minitransformer.files import write_atomically
from minitransformer.messages import UserError, note
from minitransformer.runs.settings import Settings

LANGS = "words-moves"
VALIDATION_TREES = 300


def write_pairs(folder: Path, train: list[Tree], dev: list[Tree], settings: Settings) -> None:
    """Words get the vocabulary entries that the moves leave, and at least a quarter."""
    longest = settings.max_length - 1
    short, dev = (
        [tree for tree in trees if len(tree.words()) <= longest] for trees in (train, dev)
    )
    if not short or not dev:
        raise UserError(f"The train and dev splits need sentences of at most {longest} words.")
    if len(short) < len(train):
        note(f"Not trained on: {len(train) - len(short):,} trees of more than {longest} words.")
    dev = dev[:: max(1, len(dev) // VALIDATION_TREES)]

    words = [tree.words() for tree in short]
    moves = [list(map(str, to_moves(tree))) for tree in short]
    room = settings.vocab_size - len({move for line in moves for move in line}) - 3
    known = choose_tokens(
        (word for line in words for word in line), max(room, settings.vocab_size // 4)
    )
    tokens = {word: token_for(word, known) for word in {word for line in words for word in line}}

    folder.mkdir(exist_ok=True)
    write_lines(folder / "train.words", (" ".join(map(tokens.__getitem__, w)) for w in words))
    write_lines(folder / "train.moves", map(" ".join, moves))
    # Without a test split the trainer would hold one out. The treebank's own never comes here.
    for split in ("val", "test"):
        sources = (" ".join(token_for(word, known) for word in tree.words()) for tree in dev)
        write_lines(folder / f"{split}.words", sources)
        write_lines(folder / f"{split}.moves", (" ".join(map(str, to_moves(t))) for t in dev))


def write_lines(path: Path, lines: Iterable[object]) -> None:
    write_atomically(path, "".join(f"{line}\n" for line in lines).encode())
