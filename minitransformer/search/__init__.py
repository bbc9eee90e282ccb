"""From a model's next-token scores to whole translations.

Read uncached.py, cache.py, greedy.py, beam.py, then sampling.py and n_best.py.
"""

from minitransformer.guard.decoding import unless_uncacheable
from minitransformer.search import cache
from minitransformer.search.beam import beam_search
from minitransformer.search.cache import CachedDecoder, Decoder
from minitransformer.search.greedy import greedy_search
from minitransformer.search.sampling import Sampling, sample_outputs
from minitransformer.search.uncached import UncachedDecoder

# With a cache, unless the model mixes positions in a way that a cache of attention would miss.
start_decoding = unless_uncacheable(cache.start_decoding, CachedDecoder, UncachedDecoder)

__all__ = [
    "CachedDecoder",
    "Decoder",
    "Sampling",
    "UncachedDecoder",
    "beam_search",
    "greedy_search",
    "sample_outputs",
    "start_decoding",
]
