"""`train --text` and `generate`, and each kind of model where the other is needed."""

from pathlib import Path

import minitransformer as mt
from tests.toys import TEXT_RUN

FLAGS = [f"--set={key}={value}" for key, value in TEXT_RUN.items()]


def test_train_then_generate(cli, verses, counting):
    code, out, err = cli("train", "--text", verses, "--steps", 4, *FLAGS)
    folder = Path("runs/verses-lm-small")
    assert code == 0 and "verses.txt, test split" in out and "bits per byte" in out
    assert f"generate {folder}" in err and "BLEU" not in out + err

    how = "--tokens", 30, "--temperature", 0.8, "--top-k", 50, "--top-p", 0.9, "--seed", 3
    written = mt.generate(" a\n", folder, tokens=30, sampling=mt.Sampling(0.8, 50, 0.9, 3))
    assert cli("generate", folder, "--prompt", " a\n", *how)[:2] == (0, f" a\n{written}\n")

    for command in (
        ["translate", folder],
        ["evaluate", folder],
        ["score", folder, "--source", verses, "--target", verses],
        ["compare", "shipped", folder],
        ["export", folder, "--out", "exported"],
        ["train", "--init", folder],
        ["train", "--resume", "--out", folder, "--data", counting],
    ):
        code, _, err = cli(*command)
        assert code == 1 and "holds a language model, and this needs a translator" in err, command
    for command, message in {
        ("shipped",): "holds a translator, and this needs a language model",
        (folder, "--tokens", 0): "from 1 to",
        (folder, "--top-p", 2): "at most 1",
        (folder, "--prompt", "\udcff"): "not valid Unicode",
    }.items():
        code, out, err = cli("generate", *command)
        assert (code, out) == (1, "") and message in err, command
