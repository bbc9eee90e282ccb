"""What a user should hear about a corpus before training on it."""

from collections.abc import Iterable, Iterator, Mapping

from minitransformer.data.corpus import SPLITS, Corpus, describe_first_pair
from minitransformer.data.readers.segmented import segmentation_warning
from minitransformer.data.text import Pair

# One pair in this many is checked for subword marks, after the first ones.
CHECKED_AT_FIRST = 1_000
CHECKED_ONE_IN = 1_000
CHECKED_CHARACTERS = 300


class Inspection:
    """Watches the training pairs stream past. `scoring` holds the "val" and "test" pairs."""

    def __init__(self, corpus: Corpus, scoring: Mapping[str, list[Pair]]) -> None:
        self.corpus, self.scoring = corpus, scoring
        self._sample: list[Pair] = []

    def watch(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for index, (source, target) in enumerate(pairs):
            if index < CHECKED_AT_FIRST or index % CHECKED_ONE_IN == 0:
                self._sample.append((source[:CHECKED_CHARACTERS], target[:CHECKED_CHARACTERS]))
            yield source, target

    def notes(self) -> list[str]:
        notes = [f"As read, {describe_first_pair(self.corpus, self._sample[0])}"]
        for split, pairs in {"train": self._sample, **self.scoring}.items():
            sides = zip(self.corpus.languages, zip(*pairs, strict=True), strict=True)
            warnings = (
                segmentation_warning(lines, f"the {code} {SPLITS[split]} text")
                for code, lines in sides
            )
            if warning := next(filter(None, warnings), None):
                return [*notes, warning]
        return notes
