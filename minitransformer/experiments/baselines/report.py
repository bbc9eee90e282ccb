"""The table and the figure."""

import math
from statistics import fmean
from typing import TYPE_CHECKING

from minitransformer.experiments.baselines.recipe import CONTENDERS, FINALISTS
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import as_text, markdown_table, mean_and_spread
from minitransformer.inference.scoring.significance import t_test

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAMES = [model.name for model in FINALISTS]
COLUMNS = ["model", "parameters", "peak rate", "steps", "FLOPs", "CPU seconds"]
COLUMNS += ["seeds", "val PPL", "BLEU"]


def perplexity(row: Row) -> str:
    return "diverged" if row["diverged"] else f"{math.exp(row['val_loss']):.2f}"


def finals(results: Results) -> dict[str, list[Row]]:
    """Each model's final runs, one for each seed."""
    rows = [row for row in results.rows.values() if row["final"]]
    found = {model: [row for row in rows if row["model"] == model] for model in NAMES}
    return {model: runs for model, runs in found.items() if runs}


def finished(runs: list[Row]) -> list[Row]:
    return [run for run in runs if not run["diverged"]]


def scores(runs: list[Row]) -> tuple[list[float], list[float]]:
    """The perplexity and the BLEU of each run that did not diverge."""
    sound = finished(runs)
    return [math.exp(run["val_loss"]) for run in sound], [run["bleu"] for run in sound]


def final_cells(runs: list[Row]) -> list[object]:
    first, sound = runs[0], finished(runs)
    plan = [first["peak_rate"], f"{first['steps']:,}", f"{first['flops']:.2e}"]
    seeds = f"{len(runs)}, {len(runs) - len(sound)} diverged" if sound != runs else len(runs)
    if not sound:
        return [first["model"], "", *plan, "", seeds, "", ""]
    timed = [run["cpu_seconds"] for run in sound if run["cpu_seconds"] is not None]
    perplexities, bleus = scores(runs)
    outcome = [f"{fmean(timed):,.1f}" if timed else "resumed", seeds]
    outcome += [mean_and_spread(perplexities, 2), mean_and_spread(bleus)]
    return [first["model"], f"{sound[0]['parameters']:,}", *plan, *outcome]


def differences(runs: dict[str, list[Row]]) -> list[list[str]]:
    """From the Transformer, for each model that has the seeds to test them."""
    base, lines = scores(runs.get("transformer", [])), []
    for model, others in runs.items():
        ours = scores(others)
        if model != "transformer" and min(len(base[0]), len(ours[0])) > 1:
            lines.append([model])
            for a, b in zip(ours, base, strict=True):
                lines[-1] += [f"{fmean(a) - fmean(b):+.2f}", f"{t_test(a, b):.2g}"]
    return lines


def trial_table(trials: list[Row]) -> str:
    rates = sorted({row["peak_rate"] for row in trials})
    found = {(row["model"], row["peak_rate"]): perplexity(row) for row in trials}
    cells = [[m.name, *(found.get((m.name, rate), "") for rate in rates)] for m in CONTENDERS]
    return markdown_table(["model", *map(str, rates)], cells)


def table(results: Results) -> str:
    runs = finals(results)
    trials = [row for row in results.rows.values() if not row["final"]]
    parts = [f"Equal training FLOPs on {as_text(results.corpus)}."]
    if scored := next((row for row in results.rows.values() if "bleu" in row), None):
        parts[0] += (
            f" Cased sacreBLEU on {scored['test_sentences']:,} sentences of "
            f"{as_text(scored['test_set'])}, beam {scored['beam']}."
        )
    parts.append(markdown_table(COLUMNS, map(final_cells, runs.values())))
    if tested := differences(runs):
        parts.append(
            "Scores are the mean ± standard deviation over the seeds. Their differences from the "
            "Transformer's, with the p-value of Welch's test:"
        )
        parts.append(markdown_table(["model", "ΔPPL", "p", "ΔBLEU", "p"], tested))
    if trials:
        spent = max(row["flops"] for row in trials)
        parts.append(f"Validation perplexity after a trial of {spent:.1e} FLOPs, by peak rate:")
        parts.append(trial_table(trials))
    return "\n\n".join(parts)


def figure(results: Results) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    picture = Figure(figsize=(9, 3.8), layout="constrained")
    by_flops, by_seconds = picture.subplots(1, 2, sharey=True)
    for model, runs in finals(results).items():
        style, (_, bleus) = f"C{NAMES.index(model)}o-", scores(runs)
        for number, row in enumerate(finished(runs)):
            flops, losses = row["curve"]["flops"], row["curve"]["val_loss"]
            perplexities = list(map(math.exp, losses))
            label = None if number else f"{model}, BLEU {mean_and_spread(bleus)}"
            by_flops.plot(flops, perplexities, style, markersize=3, linewidth=1, label=label)
            if row["cpu_seconds"] is not None:
                seconds = [row["cpu_seconds"] * spent / row["flops"] for spent in flops]
                by_seconds.plot(seconds, perplexities, style, markersize=3, linewidth=1)
    by_flops.set(xlabel="counted training FLOPs", ylabel="validation perplexity")
    by_seconds.set(xlabel="CPU seconds (the run's total, spread over its FLOPs)")
    if by_flops.lines:
        by_flops.set_yscale("log")
        by_flops.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        by_flops.yaxis.set_major_formatter("{x:g}")
        by_flops.yaxis.set_minor_formatter(NullFormatter())
        by_flops.legend()
    for axes in by_flops, by_seconds:
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    title = f"Three architectures on {results.corpus}, a line for each run"
    picture.suptitle(title, parse_math=False)
    return picture
