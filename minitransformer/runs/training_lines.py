"""What a model's training lines were like. It can be trusted only with lines that are alike."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from minitransformer.data.sentences import Sentences
from minitransformer.data.splitting import split_sentences
from minitransformer.data.tokenizer import Tokenizer

EXTRA_LENGTH = 50  # an output may be this much longer than its input (section 6.1)
MARGIN = 1.25  # beyond what the training lines reached
LINES_READ = 2000  # for counting sentences, which needs the text


@dataclass(frozen=True)
class TrainingLines:
    """Lengths count the end token. The defaults are for a run that kept no record."""

    usual_tokens: int = 24  # nine in ten sources have no more
    long_tokens: int = 36  # nor have 99 in 100
    most_tokens: int = 50  # nor have 999 in 1,000
    sentences: int = 1  # the most in a source, if one in ten has several
    ratio: float = 1.0  # the most target tokens for a source token, if EXTRA_LENGTH is too little

    def __post_init__(self) -> None:
        if not all(1 <= value < math.inf for value in vars(self).values()):
            raise ValueError("each number in training_lines must be 1 or more")

    @classmethod
    def of(
        cls, sources: Sentences, targets: Sentences, tokenizer: Tokenizer, language: str
    ) -> "TrainingLines":
        chosen = np.random.default_rng(0).choice(len(sources), LINES_READ)
        texts = tokenizer.decode(sources.lists(chosen))
        counts = [len(split_sentences(text, language)) for text in texts]
        longer_by = np.percentile(targets.lengths - sources.lengths, 99)
        ratio = np.percentile(targets.lengths / sources.lengths, 99.9)
        return cls(
            usual_tokens=math.ceil(np.percentile(sources.lengths, 90)),
            long_tokens=math.ceil(np.percentile(sources.lengths, 99)),
            most_tokens=math.ceil(np.percentile(sources.lengths, 99.9)),
            sentences=max(counts) if np.percentile(counts, 90) > 1 else 1,
            ratio=round(float(ratio), 2) if longer_by * MARGIN > EXTRA_LENGTH else 1.0,
        )

    def including(self, earlier: "TrainingLines") -> "TrainingLines":
        """For a fine-tuned model, which has learned from both."""
        return TrainingLines(*map(max, astuple(self), astuple(earlier)))

    @property
    def long_input(self) -> int:
        """A longer sentence is cut between its main clauses, if it has several."""
        return max(self.long_tokens, math.ceil(MARGIN * self.usual_tokens))

    @property
    def longest_input(self) -> int:
        """A longer sentence is cut in any case. A rare word or two does not make one that long."""
        return max(self.most_tokens, self.long_input + 10)

    def longest_output(self, input_tokens: int) -> int:
        by_ratio = math.ceil(MARGIN * self.ratio * input_tokens) if self.ratio > 1 else 0
        return max(input_tokens + EXTRA_LENGTH, by_ratio)


# For runs of the named corpora that kept no record. News has long sentences, so they stay whole.
UNRECORDED = {"multi30k": TrainingLines(22, 30, 40), "wmt14": TrainingLines(50, 100, 200)}
# Published translators learned from single sentences too. Their subwords may favour the source.
PUBLISHED = TrainingLines(60, 100, 200, ratio=1.6)
