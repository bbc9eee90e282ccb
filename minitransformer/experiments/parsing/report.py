"""The parsing experiment's table and figure."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from minitransformer.experiments.parsing.drawing import BLUE, GREY, draw_tree
from minitransformer.experiments.parsing.evalb import Counts, percent
from minitransformer.experiments.parsing.measuring import LENGTHS
from minitransformer.experiments.parsing.trees import Tree
from minitransformer.experiments.results import Results, Row
from minitransformer.experiments.tables import as_text, markdown_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEADER = ["Parser", "Split", "Words", "Sentences", "Recall", "Precision", "F1", "Unlabelled F1"]
HEADER += ["Exact"]
CUTOFFS = {"up to 20": 20, "up to 40": 40, "any": math.inf}
COLOURS = {"test": BLUE, "greedy": "#E69F00", "right-branching": GREY}
PAPER_F1 = 91.3


def counted(row: Row, longest: float = math.inf, shortest: int = 0) -> tuple[Counts, float]:
    """The counts of the groups between these lengths, and their F1 when labels are ignored."""
    groups = [
        dict(group)
        for name, group in row["by_length"].items()
        if shortest <= (math.inf if name == "more" else int(name)) <= longest
    ]
    spans = sum(group.pop("matched_spans") for group in groups)
    counts = Counts.total(Counts(**group) for group in groups)
    return counts, replace(counts, matched=spans).f1


def parser_name(row: Row) -> str:
    if "beam" not in row:
        return f"Right-branching, all {row['label']}"
    return f"Transformer, beam {row['beam']}"


def corpus_name(results: Results) -> str:
    return {"phrasebook": "phrasebook (generated)", "craft": "CRAFT"}.get(
        str(results.data), str(results.data)
    )


def table(results: Results) -> str:
    lines = []
    for key in (*COLOURS, "dev"):
        shown = 0
        for words, cutoff in CUTOFFS.items() if key in results.rows else ():
            row = results.rows[key]
            counts, unlabelled = counted(row, cutoff)
            if counts.valid > shown:  # a corpus of short sentences would repeat itself
                shown, exact = counts.valid, percent(counts.exact, counts.valid)
                scores = counts.recall, counts.precision, counts.f1, unlabelled, exact
                split = "dev" if key == "dev" else "test"
                first = [parser_name(row), split, words, f"{counts.valid:,}"]
                lines.append([*first, *(f"{each:.1f}" for each in scores)])
    notes = [f"Brackets on {as_text(corpus_name(results))}, from words alone."]
    if run := results.rows.get("training"):
        limit = f" (those of up to {run['longest']} words)" * (run["trained_on"] < run["trees"])
        notes.append(
            f"{run['parameters']:,} parameters; {run['steps']:,} steps, {run['epochs']} epochs of "
            f"{run['trained_on']:,} training trees{limit}."
        )
    for split in ("test", "dev"):
        if seen := results.rows.get(split, {}).get("also_in_training"):
            notes.append(f"Not scored: {seen:,} {split} sentence(s) that also occur in training.")
    if "test" in results.rows and (left_out := counted(results.rows["test"])[0].skipped):
        notes.append(f"EVALB skips {left_out:,} test sentence(s) of nothing but punctuation.")
    notes.append(
        f"The paper has {PAPER_F1} F1 on the Wall Street Journal's section 23. "
        "Scores on other treebanks are not comparable with it."
    )
    return markdown_table(HEADER, lines) + "\n\n" + "\n".join(notes)


def figure(results: Results) -> "Figure":
    from matplotlib.figure import Figure

    picture = Figure((9, 7), layout="constrained")
    curves, example = picture.subplots(2, 1, height_ratios=(1, 1.15))
    tops = [*LENGTHS, math.inf]
    starts = [1, *(most + 1 for most in LENGTHS)]
    for key, colour in COLOURS.items():
        if row := results.rows.get(key):
            groups = [counted(row, top, start)[0] for start, top in zip(starts, tops, strict=True)]
            points = {place: group.f1 for place, group in enumerate(groups) if group.valid}
            curves.plot(list(points), list(points.values()), "o-", c=colour, label=parser_name(row))
    names = [f"{start}-{top}" for start, top in zip(starts, LENGTHS, strict=False)]
    shown = 1 + max((max(line.get_xdata(), default=0) for line in curves.lines), default=0)
    curves.set_xticks(range(shown), [*names, f"{starts[-1]}+"][:shown])
    curves.set(xlabel="words in the sentence", ylabel="labelled F1", ylim=(0, 102))
    curves.set_title(f"Test sentences of {corpus_name(results)}", parse_math=False)
    curves.spines[["top", "right"]].set_visible(False)
    if curves.lines:
        for text in curves.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    example.axis("off")
    if row := results.rows.get("example"):
        draw_tree(Tree.of(row["tree"]), example, "Its parse of a new sentence")
    return picture
