"""Reading out the attention weights of one sentence pair."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minitransformer.data.tokenizer import END
from minitransformer.inference.attention.weight_arrays import KINDS, WeightArrays
from minitransformer.inference.attention.weights import record
from minitransformer.inference.searching import with_end
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError
from minitransformer.nn import Batch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from minitransformer.inference.attention.viewer import Viewer


class AttentionMaps(WeightArrays):
    """The weights of every head for one sentence pair, and two ways to show them."""

    def figure(
        self,
        kinds: str | Sequence[str] = KINDS,
        *,
        layers: int | Sequence[int] | None = None,
        heads: int | Sequence[int] | None = None,
        max_tokens: int | None = None,
    ) -> "Figure":
        """A panel for each kind, layer and head, or for those chosen, counted as in the arrays.

        Only a long sentence's first max_tokens are drawn: 40, or fewer if the panels are many.
        """
        from minitransformer.inference.attention.figure import draw

        return draw(self, kinds, layers, heads, max_tokens)

    def view(
        self,
        kinds: str | Sequence[str] = KINDS,
        *,
        layers: int | Sequence[int] | None = None,
        heads: int | Sequence[int] | None = None,
        max_tokens: int | None = None,
    ) -> "Viewer":
        """As figure, but to browse in a notebook: a click opens a layer, and weights are shown."""
        from minitransformer.inference.attention.viewer import view

        return view(self, kinds, layers, heads, max_tokens)


def attention_maps(
    translator: Translator,
    sentence: str,
    translation: str | None = None,
    *,
    beam: int | None = None,
    alpha: float | None = None,
) -> AttentionMaps:
    """Where every head looks while the model writes this translation, or else its own."""
    if not isinstance(sentence, str) or not isinstance(translation, str | None):
        raise TypeError("attention_maps takes one sentence as a string, not a list of lines.")
    [source] = translator.encode([sentence])
    translator.check_fits(source, "The sentence to draw")
    if source == [END]:
        raise UserError("The sentence is blank, so there is no attention to show.")
    if translation is None:
        [found] = translator.search([source], beam=beam, alpha=alpha)
        target = with_end(translator, source, found)
    else:
        [target] = translator.encode_targets([translation])
        translator.check_fits(target, "The translation to draw")
    return maps_of_ids(translator, source, target)


def maps_of_ids(translator: Translator, source: list[int], target: list[int]) -> AttentionMaps:
    tokenizer, batch = translator.tokenizer, Batch.of([source], [target], translator.device.xp)
    seen = record(translator.model, batch, translator.table)
    return AttentionMaps(
        source=tokenizer.pieces(source),
        target=tokenizer.pieces(target),
        translation=tokenizer.decode([target])[0],
        encoder=seen["encoder"][0],
        decoder=seen["decoder"][0],
        cross=seen["cross"][0],
    )
