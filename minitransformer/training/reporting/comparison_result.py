"""What `compare` finds, as text, as a table to paste and as a picture."""

import csv
import io
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minitransformer.inference.scoring.significance import Estimate
from minitransformer.messages import visible
from minitransformer.runs.folder import model_folder
from minitransformer.training.reporting.metrics import Row, read_metrics
from minitransformer.training.seeds import seeds_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANT = 0.05
TABLE_SUFFIXES = (".md", ".csv", ".tex")
PANELS = {
    "loss": "Training loss, with smoothing and any terms",
    "val_loss": "Validation loss",
    "val_bleu": "Validation BLEU, greedy",
}
TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
TEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
TEX |= {sign: "\\" + sign for sign in "&%$#_{}"}
OF_SEEDS = (
    "With seeds, ± is their standard deviation, and p is from a t-test across them. "
    f"* marks p < {SIGNIFICANT}."
)
OF_ONE_RUN = "For a single run, ± is the 95% interval over test sentences."
OF_TWO_RUNS = (
    "A p in brackets says only whether other test sentences might undo the difference.\n"
    "Another seed often does: to test a recipe, train with --seeds 0,1,2."
)


def runs_of(model: str | Path) -> list[str | Path]:
    """A folder of seeds is one model."""
    return [*seeds_in(model_folder(model)).values()] or [model]


@dataclass(frozen=True)
class Compared:
    model: str
    bleu: Estimate
    chrf: Estimate

    @property
    def runs(self) -> int:
        return len(self.bleu.seeds or [self.bleu.score])


@dataclass(frozen=True)
class Comparison:
    """The first of `models` is the baseline, against which each p-value is taken."""

    test_set: str
    sentences: int
    models: list[Compared]
    bleu_signature: str
    chrf_signature: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def across_seeds(self, each: Compared) -> bool:
        return max(each.runs, self.models[0].runs) > 1

    def rows(self) -> list[list[str]]:
        rows = [["model", "seeds", "BLEU", "p", "chrF", "p"]]
        for each in self.models:
            rows.append([visible(each.model), str(each.runs)])
            for estimate in (each.bleu, each.chrf):
                spread = estimate.margin if estimate.sd is None else estimate.sd
                rows[-1].append(f"{estimate.score:.2f} ± {spread:.2f}")
                rows[-1].append(shown(estimate.p_value, self.across_seeds(each)))
        return rows

    def legend(self) -> list[str]:
        needed = {
            OF_SEEDS: any(each.runs > 1 for each in self.models),
            OF_ONE_RUN: any(each.runs == 1 for each in self.models),
            OF_TWO_RUNS: not all(map(self.across_seeds, self.models[1:])),
        }
        lines = [line for text in needed if needed[text] for line in text.splitlines()]
        return [*lines, f"BLEU  {self.bleu_signature}", f"chrF  {self.chrf_signature}"]

    @property
    def title(self) -> str:
        return f"{visible(self.test_set)}, {self.sentences:,} sentences"

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows(), strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows()]
        return "\n".join([self.title, *lines, *self.legend()])

    def table(self, suffix: str) -> str:
        """In Markdown (".md"), CSV (".csv") or LaTeX (".tex")."""
        if suffix == ".csv":
            return self.csv()
        caption = " ".join([f"{self.title}.", *self.legend()])
        if suffix == ".md":
            head, *body = (f"| {' | '.join(map(for_markdown, row))} |" for row in self.rows())
            return "\n".join(
                [head, "|---|--:|--:|--:|--:|--:|", *body, "", for_markdown(caption), ""]
            )
        head, *body = (" & ".join(map(for_tex, row)) + r" \\" for row in self.rows())
        tabular = [r"\begin{tabular}{lrrrrr}", head, r"\hline", *body, r"\end{tabular}"]
        float_ = [r"\centering", *tabular, rf"\caption{{{for_tex(caption)}}}"]
        return "\n".join([r"\begin{table}", *float_, r"\end{table}", ""])

    def csv(self) -> str:
        text, columns = io.StringIO(), ("", "_sd", "_margin", "_p")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["model", "seeds", *(m + c for m in ("bleu", "chrf") for c in columns)])
        for each in self.models:
            numbers = [
                n for e in (each.bleu, each.chrf) for n in (e.score, e.sd, e.margin, e.p_value)
            ]
            name = re.sub(r"^(?=[-+=@])", "./", visible(each.model))  # or it would be a formula
            writer.writerow([name, each.runs, *("" if n is None else f"{n:.4f}" for n in numbers)])
        return text.getvalue()

    def figure(self) -> "Figure":
        """Each model's curves. With seeds: their mean, in a band of one standard deviation."""
        from minitransformer.inference.attention.figure import NotebookFigure

        figure = NotebookFigure(figsize=(12, 4), dpi=110, layout="constrained")
        panels, lines, labels = figure.subplots(1, len(PANELS)), [], []
        for number, each in enumerate(self.models):
            runs = [read_metrics(model_folder(run)) for run in runs_of(each.model)]
            colour, dashes = f"C{number % 10}", ("-", "--", ":")[number // 10 % 3]
            for axes, key in zip(panels, PANELS, strict=True):
                steps, mean, sd = mean_curve(runs, key)
                marker = "." if key.startswith("val_") or len(steps) == 1 else ""
                [line] = axes.plot(steps, mean, f"{colour}{marker}{dashes}")
                if len(runs) > 1:
                    axes.fill_between(steps, mean - sd, mean + sd, color=colour, alpha=0.2, lw=0)
            lines.append(line)
            seeds = f", {len(runs)} seeds" if len(runs) > 1 else ""
            curves = "" if any(runs) else ", no curves"
            labels.append(f"{visible(each.model)} (BLEU {each.bleu.score:.1f}{seeds}{curves})")
        for axes, title in zip(panels, PANELS.values(), strict=True):
            axes.set(title=title, xlabel="step")
            axes.set_xlim(left=0)
            axes.grid(alpha=0.3)
        legend = figure.legend(lines, labels, loc="outside lower center", ncols=min(len(lines), 3))
        for text in legend.get_texts():
            text.set_parse_math(False)  # a $ in a folder's name is text
        return figure


def shown(p: float | None, across_seeds: bool) -> str:
    if p is None:
        return "baseline"
    return f"{p:.4f}{'*' if p < SIGNIFICANT else ''}" if across_seeds else f"({p:.4f})"


def for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)


def for_tex(text: str) -> str:
    return text.translate(str.maketrans(TEX))


def mean_curve(runs: list[list[Row]], key: str) -> tuple[np.ndarray, ...]:
    """Steps, means and standard deviations, at the steps that every run logged and at their end.

    Runs that end by the clock do so at different steps, so that last point is at the mean step.
    """
    curves = [{row["step"]: row[key] for row in rows if key in row} for rows in runs]
    points = [[step] * len(curves) for step in curves[0] if all(step in each for each in curves)]
    if all(curves) and (ends := [max(curve) for curve in curves]) not in points:
        points.append(ends)
    values = np.array([list(map(dict.get, curves, steps)) for steps in points], float)
    values = values.reshape(len(points), len(curves))
    sd = values.std(axis=1, ddof=min(1, len(curves) - 1))
    return np.array([np.mean(steps) for steps in points]), values.mean(axis=1), sd
