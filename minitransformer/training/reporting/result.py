"""What a finished run returns: its scores on the test split."""

from dataclasses import dataclass
from pathlib import Path

from minitransformer.data.corpus import Corpus
from minitransformer.data.phrasebook import SUGGESTIONS
from minitransformer.data.prepare import Prepared
from minitransformer.data.text import Pair
from minitransformer.messages import note
from minitransformer.runs.folder import read_config
from minitransformer.search.scoring import Scores, score, with_paper_bleu
from minitransformer.training.interruption import quoted
from minitransformer.training.loop import Loop
from minitransformer.training.reporting.display import shorten

SAMPLES = 4


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, its test scores, and some test sentences translated."""

    folder: Path
    steps: int
    scores: Scores
    samples: list[Pair]


def scored(loop: Loop, corpus: Corpus, prepared: Prepared) -> Run:
    test_set, language = f"{corpus.description}, {corpus.split_name('test')}", corpus.languages[1]
    note(f"Translating {test_set} with beam {loop.settings.beam}.")
    sources, references = zip(*prepared.test, strict=True)
    outputs = loop.translator.translate(sources, name="test source")
    scores = score(outputs, references, test_set, language=language)
    if loop.config.data == "wmt14":  # where the paper has a figure to compare with
        scores = with_paper_bleu(scores, outputs, references, language)
    samples = list(zip(sources, outputs, strict=True))[:SAMPLES]
    return Run(loop.folder, loop.progress.step, scores, samples)


def what_next(run: Run) -> str:
    config = read_config(run.folder)[0]
    model = quoted(run.folder) + (" --trust-code" if config.needs_code else "")
    generated = (config.data, config.langs) == ("phrasebook", "en-de")
    examples = SUGGESTIONS if generated else [shorten(run.samples[0][0])]
    lines = [f"To use the model: minitransformer translate {model}", "Then type, for example:"]
    lines += [f"  {example}" for example in examples]
    lines.append(f"To see its attention in a browser: minitransformer demo {model}")
    if generated:
        lines.append("To train on real text: minitransformer train --data multi30k --minutes 5")
    return "\n".join(lines)
