"""A corpus that is learnt by heart must come back letter for letter, in any script."""

import pytest

from minitransformer import Translator, evaluate, train
from tests.data.samples import ENGLISH, SCRIPTS, write_folder

MICRO = {"layers": 1, "d_model": 32, "d_ff": 64, "heads": 2, "vocab_size": 700, "threads": 1}
MICRO |= {"dropout": 0, "warmup": 40, "batch_tokens": 2000, "average": 1, "validate_every": 1000}


def test_one_model_learns_nine_scripts_by_heart(tmp_path, no_curves):
    pairs = [
        (f"{code}: {english}", line)
        for code, lines in SCRIPTS.items()
        for english, line in zip(ENGLISH, lines, strict=True)
    ]
    folder = write_folder(tmp_path / "data", train=pairs, val=[("a", "b")], test=[("c", "d")])
    run = train(folder, settings=MICRO, steps=150, out=tmp_path / "run", device="cpu")
    sources, targets = map(list, zip(*pairs, strict=True))
    assert Translator.load(run.folder, device="cpu").translate(sources) == targets
    known = write_folder(tmp_path / "known", train=pairs)
    scores = evaluate(run.folder, data=known, split="all", device="cpu")
    assert (scores.bleu, scores.chrf) == pytest.approx((100, 100))
