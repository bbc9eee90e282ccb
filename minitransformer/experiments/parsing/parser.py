"""A trained model as a parser: words in, trees out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data.batches import token_batches
from minitransformer.data.tokenizer import END, UNKNOWN
from minitransformer.experiments.parsing.constraints import Moves, TreeDecoder
from minitransformer.experiments.parsing.moves import from_moves, to_moves
from minitransformer.experiments.parsing.trees import NO_TAG, TOP, Tree
from minitransformer.experiments.parsing.vocabulary import (
    token_for,
    token_ids,
    whole_token_vocabulary,
)
from minitransformer.experiments.parsing.words import escaped
from minitransformer.inference.attention.weights import record
from minitransformer.inference.searching import BATCH_BUDGET
from minitransformer.inference.translator import Translator
from minitransformer.kernels.cpu.threads import map_in_threads
from minitransformer.messages import UserError
from minitransformer.nn import Batch, Tokens
from minitransformer.pieces import Table
from minitransformer.runs.architecture import Architecture
from minitransformer.runs.settings import LONGEST_SENTENCE
from minitransformer.search import beam_search, start_decoding

# The paper's model. Only its vocabulary is made differently.
# Sinusoids have no last position, so it can read sentences longer than it was trained on.
PARSER = Architecture(
    "parser",
    vocabulary=whole_token_vocabulary,
    settings_in_use={"max_length": LONGEST_SENTENCE},
    # Train on every tree: different sentences often have the same moves. The experiment itself
    # leaves trained-on sentences out of its scores.
    split_version=1,
)
RUN = "parser"  # its name among a study's runs


class Parser:
    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        self.ids = token_ids(translator.tokenizer)
        self.moves = Moves(self.ids)

    @classmethod
    def load(
        cls, folder: str | Path, *, device: str = "auto", own: Table | None = None
    ) -> "Parser":
        """Open the folder of a parsing experiment, or the run folder inside it."""
        folder = Path(folder).expanduser()
        folder = folder / "runs" / RUN if (folder / "runs" / RUN).is_dir() else folder
        return cls(Translator.load(folder, device=device, own=own, architecture=PARSER))

    def parse(self, sentences: Sequence[Sequence[str]], *, beam: int | None = None) -> list[Tree]:
        """A tree over each list of words. It finds phrases and no tags, so every tag is XX."""
        if any(isinstance(words, str) for words in sentences):
            raise TypeError("parse takes lists of words: write parse([sentence.split()]).")
        leaves = [[Tree(NO_TAG, word=escaped(word)) for word in words] for words in sentences]
        return self.parse_leaves(leaves, beam=beam)

    def parse_leaves(
        self, sentences: Sequence[Sequence[Tree]], *, beam: int | None = None
    ) -> list[Tree]:
        """A tree over each list of leaves. They keep their tags, which the model never sees."""
        translator = self.translator
        settings = translator.settings.changed({} if beam is None else {"beam": beam})
        for number, leaves in enumerate(sentences, 1):
            if len(leaves) >= settings.max_length:
                raise UserError(
                    f"Sentence {number} has {len(leaves):,} words, and the limit is "
                    f"{settings.max_length - 1:,}. Put one sentence on each line."
                )
        wanted = [index for index, leaves in enumerate(sentences) if leaves]
        sources = [self.source(sentences[index]) for index in wanted]
        lengths = np.array([len(source) for source in sources], int)

        def search(batch: np.ndarray) -> list[list[int]]:
            source = Tokens.of([sources[index] for index in batch], translator.device.xp)
            free = start_decoding(translator.model, source)
            decoder = TreeDecoder(free, self.moves, lengths[batch] - 1)
            return beam_search(decoder, lengths[batch], settings.beam, settings.alpha)

        with pieces.using(translator.table), no_grad():
            batches = token_batches(lengths, BATCH_BUDGET[translator.device.name] // settings.beam)
            results = map_in_threads(search, batches, translator.threads)
        trees = [Tree(TOP) for _ in sentences]
        for batch, outputs in zip(batches, results, strict=True):
            for index, output in zip(batch, outputs, strict=True):
                moves = [self.moves[token] for token in output]
                trees[wanted[index]] = from_moves(moves, sentences[wanted[index]])
        return trees

    def attention(self, tree: Tree) -> np.ndarray:
        """The encoder-decoder attention for this parse. -> (layers, heads, moves, words)

        END is the last of the moves and of the words.
        """
        target = [*(self.ids.get(str(move), UNKNOWN) for move in to_moves(tree)), END]
        batch = Batch.of([self.source(tree.leaves())], [target], self.translator.device.xp)
        return record(self.translator.model, batch, self.translator.table)["cross"][0]

    def source(self, leaves: Sequence[Tree]) -> list[int]:
        return [*(self.ids[token_for(str(leaf.word), self.ids)] for leaf in leaves), END]
