"""The tables. A head's number means nothing from one seed to the next, so what is compared across
seeds is the best head at each job, and whole layers."""

import statistics
from collections.abc import Sequence

from minitransformer.experiments.heads.plan import SHIPPED
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import as_text, markdown_table, mean_and_spread

JOBS = {
    ("encoder", "previous"): "previous token",
    ("encoder", "next"): "next token",
    ("encoder", "phrase"): "rest of the phrase",
    ("decoder", "previous"): "previous token",
    ("decoder", "own"): "own input",
    ("decoder", "phrase"): "rest of the phrase",
    ("cross", "aligned"): "aligned word",
    ("cross", "behind"): "word aligned to the input",
    ("cross", "phrase"): "rest of the phrase",
    ("cross", "end"): "end token",
}
Model = dict[str, Row]  # its measurements by part: patterns, algebra, zeroed, averaged


def models_of(results: Results) -> dict[str, Model]:
    models: dict[str, Model] = {}
    for key, row in results.rows.items():
        name, _, part = key.partition("-")
        models.setdefault(name, {})[part] = row
    return models


def having(models: Sequence[Model], part: str) -> list[Row]:
    return [model[part] for model in models if part in model]


def excess(job: Row) -> dict[str, float]:
    """Each head's share, less the higher of its two chance levels."""
    shuffled = job.get("shuffled", {})
    return {h: share - max(job["even"], shuffled.get(h, 0)) for h, share in job["share"].items()}


def table(results: Results) -> str:
    models = models_of(results)
    shipped = models.pop(SHIPPED, None)
    sections = []
    if models:
        (first, example), seeds = next(iter(models.items())), list(models.values())
        count = f"{len(seeds)} seeds: mean ± standard deviation" if len(seeds) > 1 else "one seed"
        sections += [f"Trained on {as_text(results.corpus)} ({count}).", *summary(seeds)]
        sections += [f"Every head of {first}. Shares are in percent.", every_head(example)]
    if shipped:
        sections += ["The shipped model, on Multi30k (one run).", *summary([shipped])]
    return "\n\n".join(sections) or "Nothing has been measured yet."


def summary(models: Sequence[Model]) -> list[str]:
    sections = []
    if patterns := having(models, "patterns"):
        sections.append(best_heads(patterns))
    if scored := having(models, "zeroed") or having(models, "averaged"):
        bleu = mean_and_spread([row["bleu"] for row in scored])
        sentences = f"{scored[0]['sentences']} validation sentences"
        sections += [f"BLEU lost, from {bleu} with all heads ({sentences}, greedy search)."]
        sections.append(removals(models))
    if rows := having(models, "algebra"):
        sections.append(algebra(rows))
    return sections


def best_heads(patterns: Sequence[Row]) -> str:
    def percent(values: Sequence[float]) -> str:
        return mean_and_spread([100 * value for value in values], 0) if values else "-"

    rows = []
    for (kind, name), title in JOBS.items():
        jobs = [each[kind][name] for each in patterns if name in each.get(kind, {})]
        best = [(job, max(excess(job), key=excess(job).__getitem__)) for job in jobs]
        if best:
            shares = percent([job["share"][head] for job, head in best])
            shuffled = percent([job["shuffled"][head] for job, head in best if "shuffled" in job])
            names = ", ".join(head.split()[1] for _, head in best)
            rows.append([kind, title, names, shares, percent([jobs[0]["even"]]), shuffled])
    header = ["Attention", "Job", "Best head", "Its share, %", "Even, %", "Shuffled, %"]
    return markdown_table(header, rows)


def removals(models: Sequence[Model]) -> str:
    zeroed, averaged = ([row["lost"] for row in having(models, p)] for p in ("zeroed", "averaged"))
    names = list((zeroed or averaged)[0])
    rows = []
    for group in (name for name in names if "." not in name):
        members = [name for name in names if "." in name and is_in(name, group)]
        columns = (
            [max(lost[head] for head in members) for lost in zeroed],
            [sum(lost[head] for head in members) for lost in zeroed],
            [lost[group] for lost in zeroed],
            [max(lost[head] for head in members) for lost in averaged],
            [lost[group] for lost in averaged],
        )
        title = group.replace(" ", ", layer ") if " " in group else f"{group}, all"
        rows.append([title, *(mean_and_spread(values) if values else "-" for values in columns)])
    header = [
        "Heads",
        "Worst one",
        "Sum of each",
        "Together",
        "Worst, to mean",
        "Together, to mean",
    ]
    return markdown_table(header, rows)


def is_in(head: str, group: str) -> bool:
    """The head "cross 1.2" is in "cross 1" and in "cross"."""
    return group in (head.split()[0], head.split(".")[0])


def algebra(models: Sequence[Row]) -> str:
    quantities = {
        "Directions that make up 90% of QK": ("qk_directions", "g"),
        "Directions that make up 90% of OV": ("ov_directions", "g"),
        "Distance from linear, pattern frozen": ("bend_frozen", ".0e"),
        "Distance from linear, pattern free": ("bend_free", ".2f"),
    }
    rows = []
    for title, (key, form) in quantities.items():
        values = [head[key] for model in models for head in model.values()]
        rows.append([title, *(format(f(values), form) for f in (min, statistics.median, max))])
    return markdown_table([f"Over {sum(map(len, models))} heads", "Least", "Median", "Most"], rows)


def every_head(model: Model) -> str:
    cells: dict[str, dict[str, str]] = {}
    for jobs in model.get("patterns", {}).values():
        for name, job in jobs.items():
            for head, share in job["share"].items():
                control = f" ({100 * job['shuffled'][head]:.0f})" if "shuffled" in job else ""
                cells.setdefault(head, {})[name] = f"{100 * share:.0f}{control}"
    for part in ("zeroed", "averaged"):
        for head, lost in model.get(part, {}).get("lost", {}).items():
            if "." in head:
                cells.setdefault(head, {})[part] = f"{round(lost, 1) + 0:.1f}"
    for head, figures in model.get("algebra", {}).items():
        found = f"{figures['qk_directions']}, {figures['ov_directions']}"
        cells.setdefault(head, {})["directions"] = found
    columns = {"previous": "Previous", "aligned": "Aligned (shuffled)"}
    columns |= {"phrase": "Phrase (shuffled)", "zeroed": "BLEU lost", "averaged": "To mean"}
    columns["directions"] = "QK, OV directions"
    rows = [[head, *(row.get(key, "-") for key in columns)] for head, row in cells.items()]
    return markdown_table(["Head", *columns.values()], rows)
