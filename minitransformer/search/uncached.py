"""Decoding by the model's full forward pass, for a model that a key-value cache would change.

A cache holds only attention's keys and values. If a user's code mixes positions in another way, or
counts them from its input's shape, cached logits are wrong. So it is tested before it is cached.
"""

import functools
import threading
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.backend import Array, array_module, to_host
from minitransformer.data.tokenizer import END
from minitransformer.messages import note
from minitransformer.nn import Batch, Tokens, Transformer
from minitransformer.nn.fusing import changed_parts
from minitransformer.nn.layout import START
from minitransformer.nn.module import contents
from minitransformer.pieces import F, Function
from minitransformer.probes import agree, longest_probe, perturbed, random_sentences

TOKENS_A_PASS = 2000

_verdicts: WeakKeyDictionary[Any, dict[Any, bool]] = WeakKeyDictionary()
_lock = threading.Lock()  # the test changes the weights for a moment, so other threads wait


class UncachedDecoder:
    """Runs the whole model on each hypothesis at every step: slow, and right for any model."""

    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.xp = model, array_module(source.ids)
        self.sources = np.split(to_host(source.ids), to_host(source.layout.starts)[1:])
        self.pasts = np.empty((len(self.sources), 1, 0), int)  # (B, K, T)

    def step(self, tokens: np.ndarray) -> Array:
        self.pasts = np.concatenate([self.pasts, tokens[..., None]], axis=2)
        length = self.pasts.shape[2]
        sources = [source.tolist() for source in self.sources for _ in tokens[0]]
        # A batch shifts its targets right, which puts START back and drops this END.
        targets = [[*past[1:], END] for past in self.pasts.reshape(-1, length).tolist()]
        count, last = max(1, TOKENS_A_PASS // length), []
        for i in range(0, len(targets), count):
            batch = Batch.of(sources[i : i + count], targets[i : i + count], self.xp)
            last.append(self.model.logits(batch).data[length - 1 :: length].copy())
        return self.xp.concatenate(last).reshape(*tokens.shape, -1)

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.sources = [self.sources[i] for i in sentences]
        self.pasts = self.pasts[sentences[:, None], parents]


def unless_uncacheable(start: F) -> F:
    """Give start_decoding an UncachedDecoder to return where the cache fails its test."""

    @functools.wraps(start)
    def start_decoding(model: Transformer, source: Tokens) -> Any:
        own = pieces.own_pieces(pieces.stand_ins())
        in_model = {n: f for n, f in own.items() if n not in pieces.SEARCH | pieces.TRAINER}
        if "start_decoding" in own or not (in_model or changed_parts(model)):
            return start(model, source)
        case = tuple(in_model.items()), structure(model)
        with _lock:
            known = _verdicts.setdefault(model, {})
            if case not in known:
                known[case] = is_cacheable(start, model, array_module(source.ids))
        return start(model, source) if known[case] else UncachedDecoder(model, source)

    return cast(F, start_decoding)


def structure(model: Transformer) -> tuple[Any, ...]:
    """What a verdict depends on: the classes, functions and plain settings, not the weights."""
    plain = bool | int | float | str
    return tuple(
        part if isinstance(part, plain) else getattr(part, "__code__", type(part))
        for _, part in contents(model)
    )


def is_cacheable(start: Function, model: Transformer, xp: Any) -> bool:
    # A user's own cache is what they asked to run, so only the model is on trial.
    table = {n: f for n, f in pieces.stand_ins().items() if not n.endswith("_cache")}
    with pieces.only(table), no_grad(), perturbed(model):
        problem = cache_difference(start, model, xp, longest_probe(model))
    if problem:
        note(f"Decoding without a cache, which is slower: with your code, {problem}.")
    return not problem


def cache_difference(start: Function, model: Transformer, xp: Any, longest: int) -> str:
    """How cached logits differ from the full forward pass's; empty if they do not.

    Two sentences have two hypotheses each, which swap at every step. One sentence leaves early.
    """
    size, longest = model.config.vocab_size, min(longest, model.config.max_length)
    short = min(longest, 3)
    sources = random_sentences(size, min(longest, 9), 2)
    targets = random_sentences(size, longest, longest, short, short)
    own = pieces.own_pieces(pieces.stand_ins())
    with pieces.only(own):
        logits = model.logits(Batch.of([s for s in sources for _ in "ab"], targets, xp)).data
    expected = np.split(to_host(logits), np.cumsum([len(target) for target in targets])[:-1])
    try:
        decoder, rows = start(model, Tokens.of(sources, xp)), np.array([[0], [2]])
        tokens = np.full(rows.shape, START)
        for position in range(longest):
            wanted = [[expected[row][position] for row in pair] for pair in rows]
            if not agree(decoder.step(tokens), np.array(wanted)):
                return f"cached logits differ from the model's own at position {position}"
            going = np.arange(2 if position + 1 < short else 1)
            parents = np.tile([1, 0] if position else [0, 0], (len(going), 1))
            decoder.select(going, parents)
            rows = rows[going, ::-1] if position else rows[going] + [0, 1]
            tokens = np.array([[targets[row][position] for row in pair] for pair in rows])
    except Exception as error:
        return f"a cached step raises {type(error).__name__} ({error})"
    return ""
