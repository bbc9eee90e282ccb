"""Batches with the sentence lengths of real WMT text and random ids, so that no corpus is needed.

gpu_lengths.json counts the pairs of each source and target length, end token included. To count
them again, in a folder with train.en and train.de:

    python benchmarks/gpu_lengths.py FOLDER "what the folder holds"
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from minitransformer.data.batches import Batches, Pairs
from minitransformer.data.sentences import Sentences
from minitransformer.runs.presets import BASE
from minitransformer.runs.settings import Settings

HISTOGRAM = Path(__file__).with_suffix(".json")
PAIRS = 400_000  # enough that a batch's lengths are about as similar as in the whole corpus


def wmt_batches(settings: Settings, count: int) -> list[Pairs]:
    """Made by the trainer's batching. Ids follow Zipf's law, as words do."""
    histogram = json.loads(HISTOGRAM.read_text(encoding="utf-8"))["pairs"]
    cells = np.array(
        [(int(m), int(n), pairs) for m, row in histogram.items() for n, pairs in row.items()]
    )
    cells = cells[cells[:, :2].max(axis=1) <= settings.max_length]
    rng = np.random.default_rng(0)
    lengths = rng.choice(cells[:, :2], PAIRS, p=cells[:, 2] / cells[:, 2].sum())

    def side(lengths: np.ndarray) -> Sentences:
        ranks = (settings.vocab_size - 1) ** rng.random(lengths.sum(), np.float32)
        ids = np.minimum(1 + ranks.astype(np.int32), settings.vocab_size - 1)
        return Sentences(ids, np.concatenate([[0], np.cumsum(lengths)]))

    batches = Batches(side(lengths[:, 0]), side(lengths[:, 1]), settings.batch_tokens, seed=0)
    return [batches.at(step) for step in range(1, count + 1)]


def count_lengths(folder: str, description: str) -> None:
    from minitransformer.data.corpora import open_corpus
    from minitransformer.data.prepare import prepare

    data = prepare(open_corpus(folder), vocab_size=BASE.vocab_size, max_length=BASE.max_length)
    rows: dict[int, Counter[int]] = defaultdict(Counter)
    for m, n in sorted(
        zip(data.source.lengths.tolist(), data.target.lengths.tolist(), strict=True)
    ):
        rows[m][n] += 1
    lines = ",\n".join(f'"{m}":{json.dumps(row, separators=(",", ":"))}' for m, row in rows.items())
    about = json.dumps(f"{description}; a vocabulary of {BASE.vocab_size:,} learned from it")
    HISTOGRAM.write_text(f'{{"corpus":{about},\n"pairs":{{\n{lines}\n}}}}\n', encoding="utf-8")


if __name__ == "__main__":
    count_lengths(*sys.argv[1:])
