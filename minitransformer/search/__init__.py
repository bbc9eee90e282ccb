"""From a model's next-token scores to whole translations.

Read cache.py, greedy.py, beam.py, then sampling.py and n_best.py.
"""

from minitransformer.search.beam import beam_search
from minitransformer.search.cache import CachedDecoder, Decoder, start_decoding
from minitransformer.search.greedy import greedy_search
from minitransformer.search.sampling import Sampling, sample_outputs
from minitransformer.search.uncached import UncachedDecoder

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
