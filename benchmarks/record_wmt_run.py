"""Record a run on the WMT sample, for chapter 14 to show.

    python benchmarks/record_wmt_run.py RUN --data DIR --hardware "one core of ..."

DIR is the corpus that RUN was trained on, with newstest2013 as its validation split and
newstest2014 as its test split. A run that has not ended is scored at its last checkpoint, and
the record is marked provisional, as it is with --sentences. Execute the chapter again afterwards.
"""

import argparse
import json
import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from minitransformer import Translator
from minitransformer.data.corpora import open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.data.text import Pair
from minitransformer.inference.scoring.evaluation import score_pairs
from minitransformer.messages import UserError
from minitransformer.runs.folder import RunConfig, read_config
from minitransformer.runs.presets import PRESETS
from minitransformer.training.checkpoints import Checkpoints
from minitransformer.training.planning.plan import prepare_for
from minitransformer.training.reporting.metrics import read_metrics

FORMAT_VERSION = 1
RECORD = Path(__file__).parents[1] / "minitransformer" / "course" / "wmt_run.json"
EXAMPLES, EXAMPLE_WORDS = 5, range(6, 13)
RULE = (
    f"the first sentence of {EXAMPLE_WORDS[0]} to {EXAMPLE_WORDS[-1]} words "
    f"in each of {EXAMPLES} equal parts of the test set"
)
CREDIT = "Europarl (Koehn 2005); News Commentary and the newstest sets (Bojar et al. 2014)"


def changes(config: RunConfig) -> dict:
    """The settings that differ from the preset's, apart from the run's length."""
    asked = asdict(replace(config.settings, vocab_size=config.vocab_size_asked))
    preset = asdict(PRESETS[config.preset])
    return {key: value for key, value in asked.items() if key != "steps" and value != preset[key]}


def command(config: RunConfig) -> str:
    words = ["minitransformer", "train", "--data", Path(config.data).name]
    words += ["--langs", config.langs, "--preset", config.preset, "--seed", config.seed]
    for key, value in changes(config).items():
        words += ["--set", f"{key}={str(value).lower()}"]
    words += ["--minutes", config.minutes] if config.minutes else ["--steps", config.settings.steps]
    return shlex.join(map(str, words))


def example_lines(pairs: list[Pair]) -> list[int]:
    """By RULE, which looks at the sources alone, so no translation is picked for its quality."""
    parts = np.array_split(np.arange(len(pairs)), EXAMPLES)
    short = ([int(i) for i in part if len(pairs[i][0].split()) in EXAMPLE_WORDS] for part in parts)
    return [lines[0] for lines in short if lines]


def length_ratios(corpus: Corpus) -> dict:
    """A histogram of log2(target words / source words). The end bins take all beyond them."""
    words = np.array([[len(side.split()) for side in pair] for pair in corpus.pairs("train")])
    source, target = words[words.all(axis=1)].T
    bins = np.rint(4 * np.log2(target / source)).clip(-16, 16).astype(int)
    counts = np.bincount(bins + 16, minlength=33)
    return {"log2": (np.arange(-16, 17) / 4).tolist(), "pairs": counts.tolist()}


def record(run: Path, data: Path, hardware: str, sentences: int | None = None) -> dict:
    config, tokenizer = read_config(run)
    translator, checkpoint = Translator.load(run), Checkpoints(run).latest()
    if checkpoint is None:
        raise UserError(f"{run} has no checkpoint, so its progress is unknown.")
    step, seconds = (checkpoint.facts["progress"][key] for key in ("step", "seconds"))
    ended = seconds >= 60 * config.minutes if config.minutes else step >= config.settings.steps
    corpus = open_corpus(data, config.langs, encoding=config.encoding)
    prepared = prepare_for(corpus, config.settings, tokenizer)
    if prepared.fingerprint != config.data_fingerprint:
        raise UserError(f"{data} does not hold the pairs that {run} was trained on.")

    test = prepared.test
    scores = score_pairs(translator, test[:sentences], "newstest2014", language=corpus.languages[1])
    lines = example_lines(test)
    outputs = translator.translate([test[i][0] for i in lines])
    return {
        "format_version": FORMAT_VERSION,
        "provisional": not ended or scores.sentences < len(test),
        "credit": CREDIT,
        "command": command(config),
        "preset": config.preset,
        "changes": changes(config),
        "hardware": hardware,
        "parameters": translator.model.parameter_count(),
        "steps": step,
        "pairs_kept": len(prepared.source),
        "dropped": prepared.dropped,
        "target_tokens": int(prepared.target.lengths.sum()),
        "length_ratios": length_ratios(corpus),
        "metrics": [
            {key: float(f"{v:.6g}") if isinstance(v, float) else v for key, v in row.items()}
            for row in read_metrics(run)
            if row["step"] <= step
        ],
        "beam": config.settings.beam,
        "scores": asdict(scores),
        "example_rule": RULE,
        "examples": [
            {"line": i + 1, "source": test[i][0], "reference": test[i][1], "output": output}
            for i, output in zip(lines, outputs, strict=True)
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--hardware", required=True, help="what it was trained on, in words")
    parser.add_argument("--sentences", type=int, metavar="N", help="score only the first N")
    parser.add_argument("--out", type=Path, default=RECORD, metavar="FILE")
    args = parser.parse_args()
    if args.sentences is not None and args.sentences < 1:
        parser.error("--sentences must be at least 1")
    try:
        made = record(args.run, args.data, args.hardware, args.sentences)
    except UserError as error:
        sys.exit(str(error))
    args.out.write_bytes((json.dumps(made, indent=1, ensure_ascii=False) + "\n").encode())
    print(json.dumps({key: made[key] for key in ("provisional", "steps", "scores")}, indent=1))


if __name__ == "__main__":
    main()
