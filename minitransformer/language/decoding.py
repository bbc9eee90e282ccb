"""The next token's logits, with the keys and values of earlier tokens kept.

Positions end at max_length. A text that outgrows them goes on from its newest half, which moves to
the start of the window. Keys and values depend on positions, so that half is read again.
"""

from types import ModuleType

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, to_host
from minitransformer.data.tokenizer import END
from minitransformer.language.model import LanguageModel
from minitransformer.language.windows import batch_of
from minitransformer.nn import Batch, Layout, Scope, Tokens
from minitransformer.nn.layout import START
from minitransformer.pieces import piece
from minitransformer.probes import agree, longest_probe, perturbed, random_sentences
from minitransformer.search.cache import Newest, extend_cache


@piece
def slide_context(context: list[int], token: int, max_length: int) -> list[int]:
    """The context with one more token. START takes a position, so max_length - 1 tokens fit."""
    context = [*context, token]
    return context if len(context) < max_length else context[-(max_length // 2) :]


class FullPass:
    """Runs the model on the whole context each time: slow, and right for any model."""

    def __init__(self, model: LanguageModel, xp: ModuleType = np, first: int = START) -> None:
        """`first` is the input that comes before the context."""
        self.model, self.xp, self.first = model, xp, first

    def next_logits(self, context: list[int]) -> np.ndarray:
        """-> (V,)"""
        # A batch shifts its labels right, which puts START first and drops this END.
        batch = batch_of([[*context, END]], self.xp)
        batch.prefix.ids[0] = self.first
        return to_host(self.model.logits(batch).data[-1])


class CachedPass(FullPass):
    """Runs it on the newest token alone, if the context is the last one and that token."""

    def __init__(self, model: LanguageModel, xp: ModuleType = np, first: int = START) -> None:
        super().__init__(model, xp, first)
        self.inputs: list[int] = []  # whose keys and values are kept
        self.caches: dict[int, list[Array]] = {}  # for each attention in turn, [keys, values]

    def next_logits(self, context: list[int]) -> np.ndarray:
        inputs, xp = [self.first, *context], self.xp
        if inputs[:-1] != self.inputs:
            self.inputs, self.caches = [], {}
        kept, new = len(self.inputs), len(inputs) - len(self.inputs)
        queries = Layout.of([new], xp)
        # A prompt is read in one pass, under the causal mask. One new token may see every key.
        keys = Layout.of([len(inputs)], xp) if kept else queries
        self.scope, self.inputs, self.turn = Scope(queries, keys, causal=not kept), inputs, 0
        layout = Newest(**vars(queries) | {"positions": queries.positions + kept}, cache=self)
        tokens = Tokens(xp.asarray(np.array(inputs[kept:], np.int32)), layout)
        return to_host(self.model.logits(Batch(tokens, tokens, labels=None)).data[-1])

    def extend(self, k: Tensor, v: Tensor, heads: int) -> tuple[Tensor, Tensor, Scope]:
        """Attention calls this with its newest keys and values, and gets all of them."""
        cache = self.caches.setdefault(self.turn, [None, None])
        self.turn += 1
        for i, new in enumerate((k.data, v.data)):
            by_head = new.reshape(1, 1, len(new), heads, -1).swapaxes(2, 3)
            cache[i] = extend_cache(cache[i], by_head)
        k, v = (Tensor(array.swapaxes(2, 3).reshape(len(self.inputs), -1)) for array in cache)
        return k, v, self.scope


def cache_difference(model: LanguageModel, xp: ModuleType = np) -> str:
    """How cached logits differ from the full forward pass's; empty if they do not.

    They do if a user's code mixes positions outside attention, or counts them from a shape.
    """
    length = longest_probe(model)
    [window] = random_sentences(model.config.vocab_size, length)
    with perturbed(model):
        expected, cached = model.logits(batch_of([window], xp)).data, CachedPass(model, xp)
        try:
            for position in range(min(2, length - 1), length):
                if not agree(cached.next_logits(window[:position]), expected[position]):
                    return f"cached logits differ from the model's own at position {position}"
        except Exception as error:
            return f"a cached step raises {type(error).__name__} ({error})"
    return ""
