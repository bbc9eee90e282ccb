"""Whether a model may be decoded with a key-value cache.

A cache holds only attention's keys and values. If a user's code mixes positions in another way, or
counts them from its input's shape, cached logits are wrong. So it is tested before it is cached.
"""

import functools
import threading
from collections.abc import Iterable, Iterator
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.backend import Array, array_module, to_host
from minitransformer.guard.changes import changed_parts
from minitransformer.guard.comparison import first_difference
from minitransformer.guard.probes import longest_probe, perturbed, random_sentences
from minitransformer.messages import note
from minitransformer.nn import Batch, Tokens, Transformer
from minitransformer.nn.layout import START
from minitransformer.nn.module import contents
from minitransformer.pieces import F, Function

Steps = Iterable[tuple[int, Array, Array]]  # a position, its cached logits, and the full pass's

_passed: WeakKeyDictionary[Any, dict[Any, bool]] = WeakKeyDictionary()
_lock = threading.Lock()  # the test changes the weights for a moment, so other threads wait


def unless_uncacheable(start: F, cached: Function, uncached: Function) -> F:
    """`start`, which may be a kernel. If it fails its test, `cached`; if that does, `uncached`."""

    @functools.wraps(start)
    def start_decoding(model: Transformer, source: Tokens) -> Any:
        own = pieces.own_pieces(pieces.stand_ins())
        in_model = {n: f for n, f in own.items() if n not in pieces.SEARCH | pieces.TRAINER}
        if "start_decoding" in own or not (in_model or changed_parts(model)):
            return start(model, source)

        def steps(way: Function) -> Steps:
            return searched_steps(way, model, array_module(source.ids), longest_probe(model))

        case, kernel = (*in_model.items(), structure(model)), pieces.stand_ins().get(start.__name__)
        with _lock:
            passed = _passed.setdefault(model, {})
            if kernel and (case, kernel) not in passed:
                passed[case, kernel] = not problem_with(model, steps(start))
            if not passed.get((case, kernel)) and case not in passed:
                passed[case] = is_cacheable(model, steps(cached))
        way = start if passed.get((case, kernel)) else cached if passed[case] else uncached
        return way(model, source)

    return cast(F, start_decoding)


def structure(model: Transformer) -> tuple[Any, ...]:
    """What the test depends on: the classes, functions and plain settings, not the weights."""
    plain = bool | int | float | str
    return tuple(
        part if isinstance(part, plain) else getattr(part, "__code__", type(part))
        for _, part in contents(model)
    )


def is_cacheable(model: Any, steps: Steps) -> bool:
    if problem := problem_with(model, steps):
        note(f"Decoding without a cache, which is slower: with your code, {problem}.")
    return not problem


def problem_with(model: Any, steps: Steps) -> str:
    """`steps` is a generator, so it runs here, on perturbed weights."""
    # A user's own cache is what they asked to run, so only the model is tested.
    table = {n: f for n, f in pieces.stand_ins().items() if not n.endswith("_cache")}
    with pieces.only(table), no_grad(), perturbed(model):
        return cache_difference(steps)


def cache_difference(steps: Steps) -> str:
    """How cached logits differ from the full forward pass's; empty if they do not."""
    text = "cached logits differ from the model's own at position {}"
    try:
        return first_difference((text.format(at), cached, full) for at, cached, full in steps)
    except Exception as error:
        return f"a cached step raises {type(error).__name__} ({error})"


def searched_steps(start: Function, model: Any, xp: Any, longest: int) -> Iterator[Any]:
    """Two sentences have two hypotheses each, which swap at every step. One leaves early."""
    size, longest = model.config.vocab_size, min(longest, model.config.max_length)
    short = min(longest, 3)
    sources = random_sentences(size, min(longest, 9), 2)
    targets = random_sentences(size, longest, longest, short, short)
    with pieces.only(pieces.own_pieces(pieces.stand_ins())):
        logits = model.logits(Batch.of([s for s in sources for _ in "ab"], targets, xp)).data
    expected = np.split(to_host(logits), np.cumsum([len(target) for target in targets])[:-1])

    decoder = start(model, Tokens.of(sources, xp))
    followed = [[0], [2]]  # for each sentence, the target that each of its hypotheses follows
    tokens = np.full((2, 1), START)
    for position in range(longest):
        wanted = [[expected[target][position] for target in each] for each in followed]
        yield position, decoder.step(tokens), np.array(wanted)
        going = np.arange(2 if position + 1 < short else 1)
        if position == 0:  # one hypothesis becomes two
            parents, followed = [0, 0], [[0, 1], [2, 3]][: len(going)]
        else:
            parents, followed = [1, 0], [each[::-1] for each in followed[: len(going)]]
        decoder.select(going, np.tile(parents, (len(going), 1)))
        tokens = np.array([[targets[target][position] for target in each] for each in followed])
