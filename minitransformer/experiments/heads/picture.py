"""The figure: every head of every model against chance, and what removing it costs."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from minitransformer.experiments.heads.plan import SHIPPED
from minitransformer.experiments.heads.report import JOBS, Model, is_in, models_of
from minitransformer.experiments.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7")
GREY = "#777777"


def figure(results: Results) -> "Figure":
    from minitransformer.inference.attention.figure import NotebookFigure

    models = models_of(results)
    picture = NotebookFigure(figsize=(11, 7.5), layout="constrained", facecolor="white")
    axes = picture.subplot_mosaic(
        [["shares"] * 3, ["chance", "removal", "weights"]], height_ratios=[1, 1.05]
    )
    for index, (name, model) in enumerate(models.items()):
        colour = COLOURS[-1] if name == SHIPPED else COLOURS[index % (len(COLOURS) - 1)]
        label = "shipped, on Multi30k" if name == SHIPPED else name
        axes["shares"].plot([], [], "o", color=colour, label=label)
        shares(axes["shares"], model, colour, 0.18 * (index - (len(models) - 1) / 2))
        against_shuffled(axes["chance"], model, colour)
        redundancy(axes["removal"], model, colour)
        from_weights(axes["weights"], model, colour)

    top = axes["shares"]
    top.plot([], [], "k_", markersize=12, label="even attention")
    names = [f"{kind}:\n{fill(title, 14)}" for (kind, _), title in JOBS.items()]
    top.set_xticks(range(len(JOBS)), names, size=8)
    top.set(xlim=(-0.5, len(JOBS) - 0.5), ylim=(-0.02, 1.02), ylabel="share of attention")
    top.set_title(f"Each dot is a head. Seeds trained on {results.corpus}", parse_math=False)
    picture.legend(loc="outside upper center", ncols=5, frameon=False)
    labels = {
        "chance": ("Aligned (●) and phrase (▲)", "share, patterns shuffled", "share"),
        "removal": ("BLEU lost without a layer's heads", "one at a time, summed", "together"),
        "weights": ("Previous token, first layer", "share, from QK and positions alone", "share"),
    }
    for name, (title, across, up) in labels.items():
        axes[name].set(title=title, xlabel=across, ylabel=up)
        axes[name].axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
    for each in axes.values():
        each.spines[["top", "right"]].set_visible(False)
    return picture


def shares(axes: "Axes", model: Model, colour: str, shift: float) -> None:
    for place, (kind, name) in enumerate(JOBS):
        if job := model.get("patterns", {}).get(kind, {}).get(name):
            values = list(job["share"].values())
            axes.plot(np.full(len(values), place + shift), values, "o", c=colour, ms=4, alpha=0.7)
            axes.plot(place + shift, job["even"], "k_", markersize=12)


def against_shuffled(axes: "Axes", model: Model, colour: str) -> None:
    for jobs in model.get("patterns", {}).values():
        for name, marker in {"aligned": "o", "phrase": "^"}.items():
            if job := jobs.get(name):
                points = list(job["shuffled"].values()), list(job["share"].values())
                axes.plot(*points, marker, color=colour, markersize=4, alpha=0.7)


def redundancy(axes: "Axes", model: Model, colour: str) -> None:
    lost = model.get("zeroed", {}).get("lost", {})
    for layer in (name for name in lost if " " in name and "." not in name):
        summed = sum(lost[head] for head in lost if "." in head and is_in(head, layer))
        axes.plot(summed, lost[layer], "o", color=colour, markersize=5, alpha=0.7)


def from_weights(axes: "Axes", model: Model, colour: str) -> None:
    for head, figures in model.get("algebra", {}).items():
        job = model.get("patterns", {}).get(head.split()[0], {}).get("previous")
        if job and "previous_from_weights" in figures:
            point = figures["previous_from_weights"], job["share"][head]
            axes.plot(*point, "o", color=colour, markersize=5, alpha=0.7)
