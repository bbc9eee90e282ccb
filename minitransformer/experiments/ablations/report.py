"""Our Table 3 beside the paper's, and which differences are significant."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from minitransformer.experiments.ablations.variations import VARIATIONS, Variation, variations
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import as_text, markdown_table, mean_and_spread, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = {"perplexity": "PPL", "bleu": "BLEU"}  # in the order of Variation.published
STANDARD_ERRORS = 2.8  # 95% for Student's t with the 4 degrees of freedom of 3 + 3 seeds
PAIRED_ERRORS = 4.3  # and with the 2 of 3 pairs
FEWEST_SEEDS = 3


@dataclass(frozen=True)
class Line:
    variation: Variation
    runs: list[Row]
    others: list[Row]  # the runs that it is compared with

    def values(self, measure: str) -> list[float]:
        return finished(self.runs, measure)

    def change(self, measure: str) -> str:
        """The difference of the means, in brackets unless it is significant."""
        ours, theirs = self.values(measure), finished(self.others, measure)
        if not ours or not theirs or self.variation.name == self.variation.against:
            return ""
        change = fmean(ours) - fmean(theirs)
        samples, bar = [ours, theirs], STANDARD_ERRORS
        if self.variation.averaged:  # paired: the same runs, so each seed's noise cancels
            before = {run["seed"]: run for run in self.others}
            paired = [run for run in self.runs if measure in run and run["seed"] in before]
            samples = [[run[measure] - before[run["seed"]][measure] for run in paired]]
            bar = PAIRED_ERRORS
        clear = min(map(len, samples)) >= FEWEST_SEEDS and abs(change) > bar * error(samples)
        return f"{change:+.1f}" if clear else f"({change:+.1f})"


def error(samples: list[list[float]]) -> float:
    """The standard error of a sum or a difference of these samples' means."""
    return math.sqrt(sum(spread(sample) ** 2 / len(sample) for sample in samples))


def finished(runs: list[Row], measure: str) -> list[float]:
    return [run[measure] for run in runs if not run.get("diverged")]


def lines(results: Results) -> list[Line]:
    def runs(name: str) -> list[Row]:
        return [row for row in results.rows.values() if row["variation"] == name]

    found = [Line(each, runs(each.name), runs(each.against)) for each in variations(results.size)]
    return [line for line in found if line.runs]


def table(results: Results) -> str:
    rows = []
    for line in lines(results):
        variation, counts = line.variation, finished(line.runs, "parameters")
        failed = len(line.runs) - len(counts)
        row = [variation.group, variation.describe(results.size)]
        row += [f"{counts[0]:,}" if counts else ""]
        row += [f"{len(line.runs)}, {failed} diverged" if failed else str(len(line.runs))]
        for measure in MEASURES:
            row += [mean_and_spread(line.values(measure)) if counts else "", line.change(measure)]
        if variation.published:
            perplexity, bleu = variation.published
            row += [variation.describe("paper"), f"{perplexity:.2f}", f"{bleu:.1f}"]
        rows.append(row + [""] * (0 if variation.published else 3))
    corpus = as_text(results.corpus)
    header = ["", "Change", "Weights", "Seeds", "PPL", "ΔPPL", "BLEU", "ΔBLEU"]
    return (
        f"{markdown_table([*header, 'In the paper', 'PPL', 'BLEU'], rows)}\n\n"
        f"The {results.size} size, on the validation split of {corpus}. The last three columns "
        "are the paper's, on newstest2013.\n"
        "Mean ± standard deviation over the seeds. Δ is from the base, or for averaging from the "
        "same runs' last checkpoint.\n"
        f"It is in brackets where it is within {STANDARD_ERRORS} standard errors "
        f"({PAIRED_ERRORS} for averaging, taken run by run), or rests on fewer than "
        f"{FEWEST_SEEDS} seeds."
    )


def figure(results: Results) -> "Figure":
    from matplotlib.figure import Figure

    shown, published_base = lines(results), VARIATIONS[0].published
    base = [row for row in results.rows.values() if row["variation"] == "base"]
    picture = Figure(figsize=(11, 1.4 + 0.28 * len(shown)), layout="constrained")
    *ours, paper = panels = picture.subplots(1, 3, sharey=True)
    for axes, measure in zip(ours, MEASURES, strict=True):
        if values := finished(base, measure):
            axes.axvspan(min(values), max(values), color="0.85", label="range of the base")
        for place, line in enumerate(shown):
            if values := line.values(measure):
                seeds, mean = ("a seed", "mean") if place == 0 else (None, None)
                axes.plot(values, [place] * len(values), "C0o", ms=4, alpha=0.6, label=seeds)
                axes.plot(fmean(values), place, "k|", ms=11, label=mean)
    for place, line in enumerate(shown):
        if line.variation.published:
            paper.plot(line.variation.published[1], place, "C1D", ms=4)
        if place and line.variation.group != shown[place - 1].variation.group:
            for axes in panels:
                axes.axhline(place - 0.5, color="0.6", lw=0.6)
    if published_base:
        paper.axvline(published_base[1], color="0.75", zorder=0)
    titles = "Our perplexity (lower is better)", "Our BLEU", "The paper's BLEU, matching row"
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title)
        axes.grid(alpha=0.25)
    labels = [line.variation.describe(results.size) for line in shown]
    paper.set_yticks(range(len(shown)), labels)
    paper.set_ylim(len(shown) - 0.4, -0.6)
    picture.legend(*ours[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return picture
