"""Validation: the loss and greedy scores on held-out pairs."""

from collections.abc import Sequence

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data.batches import Pairs, token_batches
from minitransformer.data.text import Pair
from minitransformer.data.tokenizer import encode_validation
from minitransformer.inference.scoring.likelihood import summed_cross_entropy, tokens_at_once
from minitransformer.inference.translator import Translator
from minitransformer.kernels.cpu.threads import map_in_threads
from minitransformer.nn import Batch
from minitransformer.search.scoring import bleu, chrf

BLEU_SENTENCES = 200  # searching costs far more than the loss, and this is enough for a trend
DECIDING_SENTENCES = 3000  # when the score chooses the final model


def even_sample(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


class Validation:
    def __init__(
        self,
        translator: Translator,
        pairs: Sequence[Pair],
        batch_tokens: int,
        language: str | None = None,
    ) -> None:
        """Encodes the pairs at once, so that any refusal comes before the training."""
        self.translator, self.language = translator, language
        tokenizer, longest = translator.tokenizer, translator.settings.max_length
        sources, targets, pairs = encode_validation(tokenizer, pairs, longest)
        lengths = np.array([max(map(len, pair)) for pair in zip(sources, targets, strict=True)])
        self.batches = [
            Pairs([sources[i] for i in group], [targets[i] for i in group])
            for group in token_batches(lengths, tokens_at_once(tokenizer.size, batch_tokens))
        ]
        most = BLEU_SENTENCES if translator.settings.best_measure == "loss" else DECIDING_SENTENCES
        chosen = even_sample(len(pairs), most)
        self.deciding = [pairs[i] for i in even_sample(len(pairs), DECIDING_SENTENCES)]
        self.sources, self.pairs = [sources[i] for i in chosen], [pairs[i] for i in chosen]

    def loss(self) -> float:
        """Per target token, without smoothing or dropout: the logarithm of the perplexity."""
        translator = self.translator

        def summed(pairs: Pairs) -> float:
            batch = Batch.of(pairs.sources, pairs.targets, translator.device.xp)
            return summed_cross_entropy(translator.model, batch)

        with pieces.using(translator.table), no_grad():
            total = sum(map_in_threads(summed, self.batches, translator.threads))
        return total / sum(pairs.target_tokens for pairs in self.batches)

    def searched_bleu(self) -> float:
        """With the run's own search, as `evaluate --split val` gives it."""
        sources, references = zip(*self.deciding, strict=True)
        outputs = self.translator.translate(sources, name="a sample of validation")
        return bleu(outputs, references, language=self.language)

    def translate(self) -> tuple[dict[str, float], list[Pair]]:
        """Greedy scores on an even sample of the pairs, and the sample with its translations."""
        outputs = self.translator.tokenizer.decode(self.translator.search(self.sources, beam=1))
        sources, references = zip(*self.pairs, strict=True)
        scores = {"bleu": bleu(outputs, references, language=self.language)}
        if self.translator.settings.best_by == "chrf":
            scores["chrf"] = chrf(outputs, references)
        return scores, list(zip(sources, outputs, strict=True))
