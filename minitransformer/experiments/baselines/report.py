"""The table and the figure."""

import math
from typing import TYPE_CHECKING

from minitransformer.experiments.baselines.recipe import CONTENDERS
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import as_text, markdown_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODELS = [contender.name for contender in CONTENDERS]
COLUMNS = ["model", "parameters", "peak rate", "steps", "FLOPs", "CPU seconds", "val PPL", "BLEU"]


def perplexity(row: Row) -> str:
    return "diverged" if row["diverged"] else f"{math.exp(row['val_loss']):.2f}"


def final_cells(row: Row) -> list[object]:
    plan = [row["peak_rate"], f"{row['steps']:,}", f"{row['flops']:.2e}"]
    if row["diverged"]:
        return [row["model"], "", *plan, "", perplexity(row), ""]
    seconds = "resumed" if row["cpu_seconds"] is None else f"{row['cpu_seconds']:,.1f}"
    outcome = [seconds, perplexity(row), f"{row['bleu']:.1f}"]
    return [row["model"], f"{row['parameters']:,}", *plan, *outcome]


def trial_table(trials: list[Row]) -> str:
    rates = sorted({row["peak_rate"] for row in trials})
    found = {(row["model"], row["peak_rate"]): perplexity(row) for row in trials}
    cells = [[model, *(found.get((model, rate), "") for rate in rates)] for model in MODELS]
    return markdown_table(["model", *map(str, rates)], cells)


def table(results: Results) -> str:
    finals = [row for row in results.rows.values() if row["final"]]
    trials = [row for row in results.rows.values() if not row["final"]]
    parts = [f"Equal training FLOPs on {as_text(results.corpus)}, one seed."]
    if scored := next((row for row in finals if not row["diverged"]), None):
        parts[0] += (
            f" Cased sacreBLEU on {scored['test_sentences']:,} sentences of "
            f"{as_text(scored['test_set'])}, beam {scored['beam']}."
        )
    parts.append(markdown_table(COLUMNS, map(final_cells, finals)))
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
    for row in results.rows.values():
        if "curve" not in row:
            continue
        flops, losses = row["curve"]["flops"], row["curve"]["val_loss"]
        style, perplexities = f"C{MODELS.index(row['model'])}o-", list(map(math.exp, losses))
        label = f"{row['model']}, BLEU {row['bleu']:.1f}"
        by_flops.plot(flops, perplexities, style, markersize=3, label=label)
        if row["cpu_seconds"] is not None:
            seconds = [row["cpu_seconds"] * spent / row["flops"] for spent in flops]
            by_seconds.plot(seconds, perplexities, style, markersize=3)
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
    picture.suptitle(f"Three architectures on {results.corpus}, one seed", parse_math=False)
    return picture
