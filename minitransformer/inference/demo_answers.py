"""What the demo's page is told about a model and about a sentence, ready for JSON."""

import math
from functools import lru_cache
from typing import Any

from minitransformer.inference.attention_maps import KINDS, AttentionMaps, maps_of_ids
from minitransformer.inference.attention_weights import CannotShowAttention
from minitransformer.inference.attention_words import between_words, words_of
from minitransformer.inference.input_notes import never_seen
from minitransformer.inference.scored import Translation
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, visible

MAX_CHARACTERS = 1000
ALTERNATIVES = 4


class Answers:
    def __init__(
        self, translator: Translator, name: str, beam: int | None = None, alpha: float | None = None
    ) -> None:
        self.translator, self.name = translator, name
        self.settings = translator.search_settings(beam, alpha)
        # Choosing another layer or head must not search again.
        self.translations = lru_cache(maxsize=8)(self._translations)
        self.maps = lru_cache(maxsize=2)(self._maps)

    def about(self) -> dict[str, Any]:
        config = self.translator.config
        return {
            "name": visible(self.name),
            "languages": self.translator.languages,
            "data": visible(config.data) if config else "",
            "beam": self.settings.beam,
            "max_characters": MAX_CHARACTERS,
        }

    def answer(
        self,
        text: str,
        choice: int = 0,
        kind: str = "cross",
        layer: int | None = None,
        head: int | None = None,
    ) -> dict[str, Any]:
        """The translations, and the attention of the one chosen. None means the mean over all."""
        if not isinstance(text, str) or kind not in KINDS:
            raise UserError(f"Send the text as a string, and a kind from {', '.join(KINDS)}.")
        if len(text) > MAX_CHARACTERS:
            raise UserError(
                f"That is {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}."
            )
        text = " ".join(text.encode(errors="replace").decode().splitlines())
        found = self.translations(text)
        answer: dict[str, Any] = {"notes": self._notes(text), "attention": None}
        answer["translations"] = [
            {
                "text": visible(each.text),
                "score": each.score,
                "probability": math.exp(each.log_probability),
            }
            for each in found
        ]
        if found:
            check_index("choice", choice, len(found))
            try:
                answer["attention"] = word_attention(self.maps(text, choice), kind, layer, head)
            except CannotShowAttention as error:
                answer["notes"].append(str(error))
        return answer

    def _translations(self, text: str) -> list[Translation]:
        beam, alpha = self.settings.beam, self.settings.alpha
        return self.translator.n_best([text], min(beam, ALTERNATIVES), beam=beam, alpha=alpha)[0]

    def _maps(self, text: str, choice: int) -> AttentionMaps:
        [source] = self.translator.encode_sources([text])
        return maps_of_ids(self.translator, source, self.translations(text)[choice].ids)

    def _notes(self, text: str) -> list[str]:
        translator, longest = self.translator, self.settings.max_length
        notes = [f"Warning: {problem}" for _, problem in never_seen(translator, [text])]
        if len(translator.sentences(text)) > 1:
            notes.append("That is several sentences. The model may fuse them: try one at a time.")
        if len(translator.tokenizer.encode([text])[0]) >= longest:
            notes.append(f"Only the first {longest - 1:,} tokens are translated.")
        return notes


def word_attention(
    maps: AttentionMaps, kind: str, layer: int | None, head: int | None
) -> dict[str, Any]:
    weights = getattr(maps, kind)
    layers, heads = weights.shape[:2]
    for name, index, count in ("layer", layer, layers), ("head", head, heads):
        if index is not None:
            check_index(name, index, count)
        weights = weights.mean(axis=0) if index is None else weights[index]
    queries = words_of(maps.source if kind == "encoder" else maps.target)
    keys = words_of(maps.prefix if kind == "decoder" else maps.source)
    return {
        "layers": layers,
        "heads": heads,
        "queries": [visible(word.text) for word in queries],
        "keys": [visible(word.text) for word in keys],
        "weights": between_words(weights, queries, keys).astype(float).round(4).tolist(),
    }


def check_index(name: str, index: Any, count: int) -> None:
    if type(index) is not int or not 0 <= index < count:
        raise UserError(f"The {name} must be a whole number from 0 to {count - 1}.")
