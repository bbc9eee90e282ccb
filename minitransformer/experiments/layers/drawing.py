"""The figure: time against length for each width, then receptive fields and gradient norms."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minitransformer.experiments.layers.kinds import KINDS
from minitransformer.experiments.layers.report import timings, tracings
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure(results: Results) -> "Figure":
    from matplotlib.figure import Figure

    by_width, traced = timings(results), tracings(results)
    bands = bool(by_width) + bool(traced)
    page = Figure(figsize=(9, 0.6 + 3.2 * bands), layout="constrained")
    if not bands:
        page.suptitle("Nothing is measured yet.")
        return page
    grid = page.add_gridspec(bands, 1)
    if by_width:
        panels = grid[0].subgridspec(1, len(by_width)).subplots(squeeze=False)[0]
        for axes, (width, rows) in zip(panels, by_width.items(), strict=True):
            draw_times(axes, width, rows.values())
    if traced:
        reach, fading = grid[-1].subgridspec(1, 2).subplots(squeeze=False)[0]
        draw_paths(reach, fading, traced)
    lines: dict[str, Any] = {}
    for axes in page.axes:
        axes.grid(alpha=0.3)
        handles, labels = axes.get_legend_handles_labels()
        lines |= dict(zip(labels, handles, strict=True))
    page.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=4, frameon=False)
    return page


def style(row: Row) -> dict[str, Any]:
    kind = KINDS[row["kind"]]
    return {"label": kind.label, "color": kind.colour, "marker": "o", "markersize": 3}


def draw_times(axes: Any, width: int, rows: Iterable[Row]) -> None:
    for row in rows:
        lengths, times = row["lengths"], 1000 * np.array(row["seconds"])
        bars = [spread(repeats) for repeats in times.tolist()]
        axes.errorbar(lengths, times.mean(axis=1), bars, **style(row))
    axes.axvline(width, color="grey", linestyle=":", label="n = d")
    axes.set(title=f"Forward and backward, d = {width}", xscale="log", yscale="log")
    axes.set(xlabel="length n", ylabel=f"ms for {row['sentences']} sentences")
    axes.set_xticks(lengths, lengths)
    axes.set_xticks([], minor=True)


def draw_paths(reach: Any, fading: Any, rows: Sequence[Row]) -> None:
    for row in rows:
        counts, gradient = row["reached"][-1], np.array(row["gradient"])
        # Attention and recurrence are both the one point (1, n), so one is drawn as a ring.
        ring = {"markersize": 10, "fillstyle": "none"} if row["kind"] == "attention" else {}
        reach.plot(range(1, len(counts) + 1), counts, **style(row) | ring | {"label": None})
        if row["kind"] != "dilated":  # whose first layer is the plain convolution's
            fading.semilogy(np.where(gradient > 0, gradient, np.nan), **style(row))
        else:
            fading.plot([], **style(row))
    reach.set(title=f"Inputs that reach the last of {len(gradient)} outputs", xlabel="layers")
    reach.set(ylabel="inputs with a gradient", ylim=(0, 1.08 * len(gradient)))
    fading.set(
        title="Through one untrained layer", xlabel="distance", ylabel="norm of the gradient"
    )
