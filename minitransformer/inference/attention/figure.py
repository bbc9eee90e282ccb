"""Drawing attention: for each kind, a grid with a row for each layer and a column for each head.

Everything is placed on one Axes whose unit is a token's cell, because a big model has hundreds of
panels. The figure grows to fit, so that the tokens keep their size.
"""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from minitransformer.inference.attention.fonts import drawable, families_for
from minitransformer.inference.attention.weight_arrays import KINDS, WeightArrays
from minitransformer.messages import UserError

MAX_TOKENS = 40
MAX_CELLS = 600  # along one side of the figure, which bounds its memory
CELL_POINTS, TOKEN_POINTS = 9.0, 7.5
GAP = 1  # between panels, in cells
HEADINGS = {
    "encoder": ("Encoder self-attention", "Each source token (row) reads the source (columns)."),
    "decoder": (
        "Decoder self-attention",
        "To predict a token (row), the decoder reads those before it (columns).",
    ),
    "cross": (
        "Encoder-decoder attention",
        "To predict a token (row), the decoder reads the source (columns).",
    ),
}


class NotebookFigure(Figure):
    """A notebook shows a plain Figure as a picture only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


@dataclass
class Sheet:
    """Axes that know how far the writing on them reaches to the right."""

    axes: Axes
    families: list[str]  # of fonts; each character is taken from the first that has it
    width: float = 0.0

    def write(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        style = {"va": "center", "family": self.families, **style}
        # A token such as $ is text, not the start of a formula.
        self.axes.text(x, y, text, size=size, parse_math=False, usetex=False, **style)

    def line(self, y: float, text: str, size: float, **style: Any) -> None:
        self.write(1, y, text, size, family=self.families[0], **style)
        self.width = max(self.width, 2 + 1.15 * self.extent([text], size))

    def extent(self, texts: Sequence[str], size: float) -> float:
        """The width of the widest text, in cells."""
        font = FontProperties(family=self.families, size=size)
        measure = text_to_path.get_text_width_height_descent
        return max(measure(text, font, False)[0] for text in texts) / CELL_POINTS


def draw(
    maps: WeightArrays,
    kinds: str | Sequence[str],
    layers: int | Sequence[int] | None,
    heads: int | Sequence[int] | None,
    max_tokens: int | None,
) -> Figure:
    panels = chosen_panels(maps, kinds, layers, heads)
    if max_tokens is None:
        down = sum(len(rows) for rows, _ in panels.values())
        across = max(len(columns) for _, columns in panels.values())
        max_tokens = min(MAX_TOKENS, max(8, MAX_CELLS // max(down, across)))
    if max_tokens < 1:
        raise UserError(f"max_tokens={max_tokens}: it must be 1 or more.")

    families = families_for("".join(readable([*maps.source, *maps.target], str)))
    source, target, prefix = (
        readable(tokens, partial(drawable, families=families))
        for tokens in (maps.source, maps.target, maps.prefix)
    )
    sides = {"encoder": (source, source), "decoder": (target, prefix), "cross": (target, source)}
    figure = NotebookFigure(dpi=110, facecolor="white")
    figure.set_layout_engine("none")
    sheet, top = Sheet(figure.add_axes((0, 0, 1, 1)), families), 0.0
    for kind, (layers, heads) in panels.items():
        queries, keys = sides[kind]
        notes = [HEADINGS[kind][1], "White is weight 0 and the darkest blue is 1."]
        if max(len(queries), len(keys)) > max_tokens:
            notes.append(
                f"Only the first {max_tokens} tokens are drawn, "
                f"of {len(queries)} rows and {len(keys)} columns."
            )
        sheet.line(top + 2, HEADINGS[kind][0], 12, weight="bold")
        for number, text in enumerate(notes):
            sheet.line(top + 3.8 + 1.3 * number, text, 8, color="0.3")
        top += 4.5 + 1.3 * len(notes)
        weights = getattr(maps, kind)[:, :, :max_tokens, :max_tokens]
        top = draw_grid(sheet, top, weights, queries[:max_tokens], keys[:max_tokens], layers, heads)
    sheet.axes.set(xlim=(0, sheet.width), ylim=(top, 0))
    sheet.axes.set_axis_off()
    figure.set_size_inches(sheet.width * CELL_POINTS / 72, top * CELL_POINTS / 72)
    return figure


def draw_grid(
    sheet: Sheet,
    top: float,
    weights: np.ndarray,
    queries: list[str],
    keys: list[str],
    layers: list[int],
    heads: list[int],
) -> float:
    """Draw one kind's panels below `top`, and return where they end."""
    rows, columns = len(queries), len(keys)
    query_room, key_room = (sheet.extent(side, TOKEN_POINTS) + 1 for side in (queries, keys))
    # A large grid has its tokens on both sides, so that no panel is far from them.
    above, beside = len(layers) > 2, len(heads) > 4
    # Even a one-token panel needs room for the name of its head and its layer.
    xs = 2.5 + query_room + np.arange(len(heads)) * (max(columns, 5) + GAP)
    ys = top + 1 + above * key_room + np.arange(len(layers)) * (max(rows, 5) + GAP)
    right, bottom = xs[-1] + columns, ys[-1] + rows

    for x, head in zip(xs, heads, strict=True):
        sheet.write(x + columns / 2, top, f"head {head}", 9, ha="center")
        for place, key in enumerate(keys):
            upright = {"rotation": 90, "rotation_mode": "anchor"}
            sheet.write(x + place + 0.5, bottom + 0.4, key, TOKEN_POINTS, ha="right", **upright)
            if above:
                sheet.write(x + place + 0.5, ys[0] - 0.4, key, TOKEN_POINTS, **upright)
    for y, layer in zip(ys, layers, strict=True):
        sheet.write(1.5, y + rows / 2, f"layer {layer}", 9, ha="center", rotation=90)
        for place, query in enumerate(queries):
            sheet.write(xs[0] - 0.4, y + place + 0.5, query, TOKEN_POINTS, ha="right")
            if beside:
                sheet.write(right + 0.4, y + place + 0.5, query, TOKEN_POINTS)
        for x, head in zip(xs, heads, strict=True):
            edges = x + np.arange(columns + 1), y + np.arange(rows + 1)
            sheet.axes.pcolormesh(*edges, weights[layer, head], cmap="Blues", vmin=0, vmax=1)
            corners = x + columns * np.array([0, 1, 1, 0, 0]), y + rows * np.array([0, 0, 1, 1, 0])
            sheet.axes.plot(*corners, color="0.7", linewidth=0.5)
    sheet.width = max(sheet.width, right + beside * query_room + 2)
    return bottom + key_room + 1


def chosen_panels(
    maps: WeightArrays,
    kinds: str | Sequence[str],
    layers: int | Sequence[int] | None,
    heads: int | Sequence[int] | None,
) -> dict[str, tuple[list[int], list[int]]]:
    """Each kind's layers and heads. The encoder need not be as deep as the decoder."""
    shapes = {kind: getattr(maps, kind).shape for kind in chosen_kinds(kinds)}
    return {
        kind: (chosen("layers", layers, shape[0]), chosen("heads", heads, shape[1]))
        for kind, shape in shapes.items()
    }


def chosen_kinds(choice: str | Sequence[str]) -> list[str]:
    kinds = [choice] if isinstance(choice, str) else list(choice)
    if not kinds or set(kinds) - set(KINDS):
        raise UserError(f"kinds={kinds}: choose from {', '.join(KINDS)}.")
    return kinds


def chosen(name: str, choice: int | Sequence[int] | None, count: int) -> list[int]:
    numbers = list(range(count)) if choice is None else np.atleast_1d(choice).tolist()
    if not numbers or any(type(n) is not int or not -count <= n < count for n in numbers):
        raise UserError(f"{name}={choice}: this model's {name} are numbered 0 to {count - 1}.")
    return [number % count for number in numbers]


def readable(tokens: Sequence[str], show: Callable[[str], str] | None = None) -> list[str]:
    """A label for each token. The three bytes that spell € become "€ 1/3", "€ 2/3" and "€ 3/3"."""
    labels, show = [], show or drawable
    for are_bytes, group in groupby(tokens, lambda token: bool(re.fullmatch("<0x..>", token))):
        if not are_bytes:
            labels += [show(token) for token in group]
            continue
        spelled = bytes(int(token[1:-1], 16) for token in group)
        for character in spelled.decode("utf-8", "surrogateescape"):
            raw, name = character.encode("utf-8", "surrogateescape"), show(character)
            if len(raw) > 1:
                labels += [f"{name} {part + 1}/{len(raw)}" for part in range(len(raw))]
            else:  # a byte above 127 on its own is part of no character
                labels.append(name if character.isascii() else f"<0x{raw[0]:02X}>")
    return labels
