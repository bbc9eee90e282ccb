"""The tables: times, crossings and paths, each of whatever has been measured so far."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from minitransformer.experiments.layers.curves import FITTED, crossing, exponent
from minitransformer.experiments.layers.kinds import KERNEL, KINDS
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import markdown_table, mean_and_spread

RIVALS = ("recurrent", "convolution", "windowed")
DEPTHS = (1, 2, 3, 4)


def timings(results: Results) -> dict[int, dict[str, Row]]:
    """By width, then by kind."""
    found: dict[int, dict[str, Row]] = {}
    for key, row in results.rows.items():
        if key.startswith("time-"):
            found.setdefault(row["width"], {})[row["kind"]] = row
    return found


def tracings(results: Results) -> list[Row]:
    return [row for key, row in results.rows.items() if key.startswith("path-")]


def table(results: Results) -> str:
    by_width, traced = timings(results), tracings(results)
    parts = [times(list(rows.values())) for rows in by_width.values()]
    if lines := [line for rows in by_width.values() for line in crossings(rows)]:
        caption = "The length from which attention costs more, interpolated. The paper's is d."
        header = ["d", "Layer", "Against", "By multiply-adds", "By time"]
        parts.append(f"{caption}\n\n{markdown_table(header, lines)}")
    if traced:
        parts.append(paths(traced))
    return "\n\n".join(parts) or "Nothing is measured yet."


def times(rows: Sequence[Row]) -> str:
    first = rows[0]
    lengths, clocks = first["lengths"], " or ".join(sorted({row["clock"] for row in rows}))
    caption = (
        f"d = {first['width']}: milliseconds ({clocks}) forward and backward through "
        f"{first['sentences']} sentences of n tokens.\nMean ± standard deviation of "
        f"{len(first['seconds'][0])} repeats. The exponent is fitted from n = {lengths[-FITTED]}. "
        f"k = {KERNEL}, r = {2 * first['reach'] + 1}."
    )
    header = ["Layer", "Paper", *(f"n = {n}" for n in lengths), "Exponent", "Tuned kernels"]
    lines = []
    for row in rows:
        kind, seconds = KINDS[row["kind"]], np.array(row["seconds"])
        cells = [milliseconds(repeats) for repeats in seconds]
        slope = mean_and_spread([exponent(lengths, repeat) for repeat in seconds.T], 2)
        lines.append([kind.label, kind.cost, *cells, slope, ", ".join(row["kernels"]) or "none"])
    return f"{caption}\n\n{markdown_table(header, lines)}"


def milliseconds(repeats: np.ndarray) -> str:
    values = 1000 * repeats
    return mean_and_spread(
        values.tolist(), max(0, 2 - math.floor(math.log10(max(1, values.mean()))))
    )


def crossings(rows: dict[str, Row]) -> Iterator[list[object]]:
    # The window is built of reference ops, so the fused layer is not a fair comparison.
    pairs = [("attention", rival) for rival in RIVALS] + [("fused", rival) for rival in RIVALS[:2]]
    for kind, rival in pairs:
        if kind in rows and rival in rows:
            a, b, lengths = rows[kind], rows[rival], rows[kind]["lengths"]
            counted = crossing(lengths, a["multiply_adds"], b["multiply_adds"])
            timed = crossing(lengths, *(np.mean(row["seconds"], axis=1) for row in (a, b)))
            found = [about(length, lengths) for length in (counted, timed)]
            yield [a["width"], KINDS[kind].label, KINDS[rival].label, *found]


def about(length: float, lengths: Sequence[int]) -> str:
    if not length:
        return f"below {lengths[0]}"
    return f"above {lengths[-1]}" if math.isinf(length) else f"{length:.0f}"


def paths(rows: Sequence[Row]) -> str:
    lengths = rows[0]["lengths"]
    each_length = f"n = {', '.join(map(str, lengths))}"
    caption = (
        "Paths to the last output of untrained layers, found by which inputs get a gradient. "
        f"k = {KERNEL}, r = {2 * rows[0]['reach'] + 1}.\nFading is the gradient of the farthest "
        f"of {lengths[-1]} inputs over that of the nearest but one, through one layer."
    )
    header = [
        "Layer",
        "Paper: steps",
        f"Operations in a chain, {each_length}",
        "Paper: path",
        f"Of {lengths[-1]} inputs, reached by {', '.join(map(str, DEPTHS))} layers",
        f"Layers to reach all, {each_length}",
        "Fading",
    ]
    lines = []
    for row in rows:
        kind, counts, gradient = KINDS[row["kind"]], row["reached"][-1], row["gradient"]
        reached = [counts[min(depth, len(counts)) - 1] for depth in DEPTHS]
        needed = [
            len(counts) if counts[-1] == n else "never"
            for n, counts in zip(lengths, row["reached"], strict=True)
        ]
        chains, *found = (", ".join(map(str, each)) for each in (row["chains"], reached, needed))
        fading = f"{gradient[-1] / gradient[1]:.1g}" if gradient[-1] else "no path"
        lines.append([kind.label, kind.steps, chains, kind.path, *found, fading])
    return f"{caption}\n\n{markdown_table(header, lines)}"
