"""Score a model on Multi30k as sacreBLEU does, and as the published results do.

python benchmarks/shipped_model.py [MODEL] [--tune-search] [--ship]

By default the shipped model. --ship makes MODEL the shipped one.
"""

import argparse
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from sacrebleu import BLEU
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from minitransformer import Translator
from minitransformer.data.corpora import open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.runs.folder import SHIPPED_MODEL, WEIGHTS, read_config, write_config
from minitransformer.runs.seen import SEEN
from minitransformer.runs.storage import read_arrays, write_arrays
from minitransformer.search.scoring import score

BEAMS, ALPHAS = (4, 5, 10), (0.6, 1.0, 1.5)  # an alpha of 2 is slow, and loses three points


def ship(run: Path) -> None:
    """Copy a run's model into the package, in 16 bits and without what resuming needs."""
    config, tokenizer = read_config(run)
    write_config(SHIPPED_MODEL, replace(config, data=Path(config.data).name), tokenizer)
    shutil.copy(run / SEEN, SHIPPED_MODEL)
    weights, _ = read_arrays(run / WEIGHTS)
    write_arrays(SHIPPED_MODEL / WEIGHTS, {k: v.astype(np.float16) for k, v in weights.items()})


def lowercased_tokenized_bleu(outputs: list[str], references: list[str]) -> float:
    """Multi30k's own preprocessing: lowercase, normalize the punctuation, Moses-tokenize."""
    normalizer, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")

    def prepared(lines: list[str]) -> list[str]:
        return [tokenizer.tokenize(normalizer.normalize(x.lower()), return_str=True) for x in lines]

    metric = BLEU(tokenize="none", force=True)
    return metric.corpus_score(prepared(outputs), [prepared(references)]).score


def best_search(translator: Translator, corpus: Corpus) -> tuple[int, float]:
    """The beam and alpha that score best on validation, by the published measure."""
    sources, references = map(list, zip(*corpus.pairs("val"), strict=True))
    scores = {}
    for beam, alpha in product(BEAMS, ALPHAS):
        outputs = translator.translate(sources, beam=beam, alpha=alpha)
        scores[beam, alpha] = lowercased_tokenized_bleu(outputs, references)
        print(f"beam {beam}, alpha {alpha}: {scores[beam, alpha]:.2f} on validation", flush=True)
    return max(scores, key=scores.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL")
    parser.add_argument("--ship", action="store_true")
    parser.add_argument("--tune-search", action="store_true", help="choose the beam and alpha")
    arguments = parser.parse_args()
    if arguments.ship:
        ship(arguments.model)
    translator, corpus = Translator.load(arguments.model), open_corpus("multi30k")
    beam, alpha = translator.settings.beam, translator.settings.alpha
    if arguments.tune_search:
        beam, alpha = best_search(translator, corpus)
    print(f"With beam {beam} and alpha {alpha}:\n")
    for split in ("val", "test"):
        sources, references = map(list, zip(*corpus.pairs(split), strict=True))
        outputs = translator.translate(sources, beam=beam, alpha=alpha)
        print(score(outputs, references, corpus.split_name(split)))
        print(f"lowercased, Moses-tokenized {lowercased_tokenized_bleu(outputs, references):.2f}\n")


if __name__ == "__main__":
    main()
