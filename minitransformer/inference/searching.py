"""Run a search over many sources: in batches of like length, one batch a thread.

Sources end with END, and one that holds nothing else is blank. Outputs come without END.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data.batches import token_batches
from minitransformer.data.tokenizer import END, Tokenizer
from minitransformer.guard.changes import has_users_parts
from minitransformer.inference.loading import Loaded
from minitransformer.kernels.cpu.beam import searches_in_runs
from minitransformer.kernels.cpu.threads import map_in_threads
from minitransformer.nn import Tokens
from minitransformer.runs.settings import Settings
from minitransformer.search import Decoder, beam_search, greedy_search, start_decoding
from minitransformer.search.n_best import Excluding
from minitransformer.search.sampling import Sampling, sample_outputs
from minitransformer.search.suppressing import Suppressing

# Source tokens times hypotheses, in one batch.
BATCH_BUDGET = {"cpu": 5000, "cuda": 50_000}
# A small model's cache leaves room for more, which spreads Python's cost for each step.
SMALL_MODEL_BUDGET, SMALL_MODEL = 12_000, 512  # layers times d_model
IN_RUNS_BUDGET = 48_000  # for a small model whose search never holds all the logits at once
CACHE_BUDGET = 64_000_000  # for a larger one: that, times its decoder's layers and d_model
FEWEST_TOKENS = 256  # that are worth another thread
PASSES_PER_ENTRY = 3  # of an n-best list, since a pass may find a known text in other subwords

Ids: TypeAlias = list[int]
# Given a batch's decoder, its limits, and its sentences' indices among all the sources.
Search: TypeAlias = Callable[[Decoder, np.ndarray, list[int]], list[Ids]]


def decoder_for(model: Any, tokenizer: Tokenizer, source: Tokens) -> Decoder:
    decoder = start_decoding(model, source)
    return Suppressing(decoder, tokenizer.suppressed) if tokenizer.suppressed else decoder


def best_outputs(translator: Loaded, sources: list[Ids], settings: Settings) -> list[Ids]:
    def search(decoder: Decoder, limits: np.ndarray, batch: list[int]) -> list[Ids]:
        if settings.beam == 1:
            return greedy_search(decoder, limits)
        return beam_search(decoder, limits, settings.beam, settings.alpha)

    tuned = searches_in_runs(translator.table) and not has_users_parts(translator.model)
    in_runs = settings.beam > 1 and tuned
    return in_batches(translator, search, sources, settings.beam, in_runs=in_runs)


def n_best_outputs(
    translator: Loaded, sources: list[Ids], settings: Settings, n: int
) -> list[list[Ids]]:
    """Up to n outputs for each source, which differ as text. The first is that of best_outputs."""
    by_text: list[dict[str, Ids]] = [{} for _ in sources]
    excluded: list[list[Ids]] = [[] for _ in sources]

    def search(decoder: Decoder, limits: np.ndarray, batch: list[int]) -> list[Ids]:
        decoder = Excluding(decoder, [excluded[index] for index in batch])
        return beam_search(decoder, limits, settings.beam, settings.alpha)

    outputs = best_outputs(translator, sources, settings)
    remaining = list(sources)  # one is made blank when its list is done
    for passes in range(1, PASSES_PER_ENTRY * n + 1):
        if passes > 1:
            outputs = in_batches(translator, search, remaining, settings.beam)
        for index, text in enumerate(translator.tokenizer.decode(outputs)):
            whole = with_end(translator, sources[index], outputs[index])
            is_new = passes == 1 or (bool(outputs[index]) and whole not in excluded[index])
            if is_new:
                by_text[index].setdefault(text, outputs[index])
                excluded[index].append(whole)
            if not is_new or len(by_text[index]) == n:
                remaining[index] = [END]
        if all(source == [END] for source in remaining):
            break
    return [list(found.values()) for found in by_text]


def random_outputs(
    translator: Loaded,
    sources: list[Ids],
    sampling: Sampling,
    rngs: Sequence[np.random.Generator],
) -> list[Ids]:
    def search(decoder: Decoder, limits: np.ndarray, batch: list[int]) -> list[Ids]:
        return sample_outputs(decoder, limits, sampling, [rngs[index] for index in batch])

    return in_batches(translator, search, sources, beam=1)


def output_limit(translator: Loaded, source: Ids) -> int:
    longest = translator.training_lines.longest_output(len(source))
    return min(longest, translator.settings.max_length)


def with_end(translator: Loaded, source: Ids, output: Ids) -> Ids:
    """An output with its end token, unless the search cut it off at the limit."""
    return output if len(output) >= output_limit(translator, source) else [*output, END]


def in_batches(
    translator: Loaded, search: Search, sources: list[Ids], beam: int, in_runs: bool = False
) -> list[Ids]:
    settings, device, threads = translator.settings, translator.device, translator.threads
    room = BATCH_BUDGET[device.name]
    if settings.layers * settings.d_model <= SMALL_MODEL:
        room = max(room, SMALL_MODEL_BUDGET)
    if in_runs:
        fitting = CACHE_BUDGET // (settings.decoder_depth * settings.d_model)
        room = max(room, min(IN_RUNS_BUDGET, fitting))
    wanted = np.array([index for index, source in enumerate(sources) if source != [END]], int)
    lengths = np.array([len(sources[index]) for index in wanted], int)

    def search_batch(batch: list[int]) -> list[Ids]:
        source = Tokens.of([sources[index] for index in batch], device.xp)
        limits = np.array([output_limit(translator, sources[index]) for index in batch])
        return search(decoder_for(translator.model, translator.tokenizer, source), limits, batch)

    with pieces.using(translator.table), no_grad():
        groups = even_batches(lengths, room // max(beam, 2), threads)
        batches = [wanted[group].tolist() for group in groups]
        results = map_in_threads(search_batch, batches, threads)
    outputs: list[Ids] = [[] for _ in sources]
    for batch, found in zip(batches, results, strict=True):
        for index, output in zip(batch, found, strict=True):
            outputs[index] = output
    return outputs


def even_batches(lengths: np.ndarray, budget: int, threads: int) -> list[np.ndarray]:
    """Batches in sets of like cost, one for each thread, so that none is left working alone."""
    batches = []
    for group in token_batches(lengths, budget * threads)[::-1]:
        padded = len(group) * int(lengths[group].max())
        parts = min(threads, len(group), math.ceil(padded / min(FEWEST_TOKENS, budget)))
        batches += [group[part::parts] for part in range(parts)]
    return batches
