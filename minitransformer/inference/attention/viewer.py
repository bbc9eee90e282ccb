"""Browsing attention in a notebook: a table for each head, folded away by layer.

A notebook that is not trusted loses its scripts and style sheets, and its inputs are disabled. So
<details> does the folding, each cell carries its own shade, and the style sheet only tidies.
Nothing has an id or a name, so the viewers on a page cannot disturb each other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np

from minitransformer.files import write_atomically
from minitransformer.inference.attention.figure import (
    HEADINGS,
    MAX_TOKENS,
    chosen_panels,
    readable,
)
from minitransformer.inference.attention.weight_arrays import WeightArrays
from minitransformer.messages import UserError

MAX_CELLS = 200_000  # in all tables together, which bounds the size of the notebook
SHADE = "30,125,220"  # a blue on which both black and white text can be read
SIDE_BY_SIDE = "display:flex;flex-wrap:wrap;gap:4px 20px;margin:4px 0 8px 16px"
# The class is named twice, to outrank a notebook's own rules for tables. The pointer's row and
# column are framed, the column by a tall box that the table clips.
STYLE = """
.mt-view {line-height: 1.4}
.mt-view summary {cursor: pointer; display: list-item}
.mt-view details details {max-width: 100%; overflow-x: auto}
.mt-view.mt-view table {border-collapse: collapse; table-layout: auto; width: auto; margin: 0;
  border: none; color: inherit; font-size: 11px; overflow: hidden}
.mt-view.mt-view table tbody tr {background: none}
.mt-view.mt-view table tbody tr:hover {background: none; outline: 2px solid #e8710a;
  outline-offset: -1px}
.mt-view.mt-view table tbody tr:hover th {background: #e8710a; color: black}
.mt-view.mt-view table td:hover {position: relative; font-weight: bold}
.mt-view.mt-view table td:hover::after {content: ""; position: absolute; inset: -9999px -1px;
  border: 2px solid #e8710a; pointer-events: none}
.mt-view.mt-view table td {min-width: 20px; height: 18px; padding: 0; text-align: center;
  font-size: 10px; border: 1px solid rgba(128,128,128,.25)}
.mt-view.mt-view table th {padding: 0 4px; border: none; font-weight: normal; white-space: pre;
  text-align: right; max-width: none}
.mt-view.mt-view table thead th {padding: 4px 0; vertical-align: bottom; text-align: center}
.mt-view thead span {writing-mode: vertical-rl; transform: rotate(180deg)}
"""


@dataclass(frozen=True)
class Viewer:
    """A notebook displays it. `html` is a fragment that any page can hold."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html

    def save(self, path: str | Path) -> None:
        """Write it as a page of its own, replacing any file of that name."""
        page = (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>Attention</title>'
            '<meta name="color-scheme" content="light dark"></head>'
            f'<body style="font-family:sans-serif">{self.html}</body></html>\n'
        )
        write_atomically(Path(path).expanduser(), page.encode())


def view(
    maps: WeightArrays,
    kinds: str | Sequence[str],
    layers: int | Sequence[int] | None,
    heads: int | Sequence[int] | None,
    max_tokens: int | None,
) -> Viewer:
    chosen = chosen_panels(maps, kinds, layers, heads)
    if max_tokens is None:
        tables = sum(len(rows) * len(columns) for rows, columns in chosen.values())
        max_tokens = min(MAX_TOKENS, max(8, math.isqrt(MAX_CELLS // tables)))
    if max_tokens < 1:
        raise UserError(f"max_tokens={max_tokens}: it must be 1 or more.")

    source, target, prefix = (
        [escape(label) for label in readable(tokens, visible)]
        for tokens in (maps.source, maps.target, maps.prefix)
    )
    sides = {"encoder": (source, source), "decoder": (target, prefix), "cross": (target, source)}
    parts = []
    for kind, (layers, heads) in chosen.items():
        (title, note), (queries, keys) = HEADINGS[kind], sides[kind]
        note += " Weights are in percent."
        if max(len(queries), len(keys)) > max_tokens:
            note += (
                f" Only the first {max_tokens} tokens are shown, "
                f"of {len(queries)} rows and {len(keys)} columns."
            )
        parts.append(f'<div style="margin-top:8px"><b>{title}.</b> {note}</div>')
        weights = getattr(maps, kind)[:, :, :max_tokens, :max_tokens]
        labels = queries[:max_tokens], keys[:max_tokens]
        for layer in layers:
            panels = "".join(fold(f"head {h}", table(weights[layer, h], *labels)) for h in heads)
            shown = len(layers) == 1 or (kind, layer) == (list(chosen)[-1], layers[-1])
            row = f'<div style="{SIDE_BY_SIDE}">{panels}</div>'
            parts.append(fold(f"layer {layer}", row, shown))
    # The last two classes keep MathJax from reading the tokens $ x $ as a formula.
    classes = "mt-view tex2jax_ignore mathjax_ignore"
    return Viewer(f'<div class="{classes}"><style>{STYLE}</style>{"".join(parts)}</div>')


def fold(title: str, content: str, shown: bool = True) -> str:
    opening = '<details open="open">' if shown else "<details>"
    return f"{opening}<summary>{title}</summary>{content}</details>"


def table(weights: np.ndarray, queries: list[str], keys: list[str]) -> str:
    header = "".join(f"<th><span>{key}</span></th>" for key in keys)
    rows = "".join(
        f"<tr><th>{query}</th>{''.join(map(cell, row))}</tr>"
        for query, row in zip(queries, weights.tolist(), strict=True)
    )
    return f"<table><thead><tr><th></th>{header}</tr></thead><tbody>{rows}</tbody></table>"


def cell(weight: float) -> str:
    if weight < 0.005:
        return "<td></td>"
    return f'<td style="background-color:rgba({SHADE},{weight:.2f})">{100 * weight:.0f}</td>'


def visible(text: str) -> str:
    """With a code for each character that would show nothing, or turn the text around it."""
    return "".join(each if each.isprintable() else f"<U+{ord(each):04X}>" for each in text)
