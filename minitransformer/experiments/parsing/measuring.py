"""Train a parser, and score it beside a baseline.

In the study's folder, runs/parser is the model and trees/ holds what was scored.
"""

import time
from collections import Counter
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from minitransformer.experiments.parsing.evalb import Counts, compare
from minitransformer.experiments.parsing.pairs import LANGS, write_lines, write_pairs
from minitransformer.experiments.parsing.params import COLLINS
from minitransformer.experiments.parsing.parser import PARSER, RUN, Parser
from minitransformer.experiments.parsing.treebank import Treebank, open_treebank
from minitransformer.experiments.parsing.trees import Tree, right_branching
from minitransformer.experiments.results import Row, read_json
from minitransformer.experiments.study import Study
from minitransformer.messages import UserError
from minitransformer.runs.presets import PRESETS

# A preset, and what is changed in it.
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "quick": (
        "small",
        {"layers": 1, "d_model": 64, "d_ff": 96, "vocab_size": 600, "dropout": 0}
        | {"batch_tokens": 300, "steps": 350, "warmup": 50, "rate_scale": 0.3, "cooldown": 0.4}
        | {"log_every": 50, "threads": 1},
    ),
    "recorded": (
        "small",
        # Dropout adds noise to the positions, which are all that locates the decoder's word.
        {"vocab_size": 3200, "max_length": 51, "dropout": 0.03, "batch_tokens": 768}
        | {"steps": 5000, "warmup": 200, "rate_scale": 0.55, "cooldown": 0.5}
        | {"validate_every": 400, "threads": 1},
    ),
    "paper": ("parser", {}),
}
LENGTHS = (5, 10, 15, 20, 25, 30, 40, 50, 60, 80)  # each group's longest; the rest make one more
# Example sentences that are in no treebank.
EXAMPLES = {"phrasebook": "My sister has found a key ."}
EXAMPLE = "Mice that lack this gene develop normally but lose their hair within two weeks ."


def measure(study: Study) -> None:
    if study.data is None:
        raise UserError("The Wall Street Journal treebank is not free. Give --data its folder.")
    treebank = open_treebank(study.data, study.encoding)
    preset, changes = RECIPES[study.size]
    recipe = {"treebank": treebank.fingerprint, "preset": preset, **changes}
    beam = PRESETS[preset].changed(changes).beam
    training = cache(partial(train, study, treebank))

    @cache
    def parser() -> Parser:
        if "training" not in study.rows:  # --only skipped it
            replace(study, only=(), keys=[]).measure("training", recipe, training)
        return Parser.load(study.folder, device=study.device.name)

    def parsed(key: str, split: str, beam: int) -> Row:
        gold = treebank.unseen(split)
        found = parser().parse_leaves([tree.leaves() for tree in gold], beam=beam)
        return {"beam": beam, **scored(study, treebank, key, split, found)}

    def baseline() -> Row:
        spans = (span for tree in treebank.trees("dev") for span in tree.spans()[:-1])
        label = Counter(label for label, _, _ in spans).most_common(1)
        gold, name = treebank.unseen("test"), label[0][0] if label else "S"
        found = [right_branching(tree.leaves(), name) for tree in gold]
        return {"label": name, **scored(study, treebank, "right-branching", "test", found)}

    def example() -> Row:
        [tree] = parser().parse([EXAMPLES.get(str(study.data), EXAMPLE).split()])
        percents = 100 * parser().attention(tree).mean(axis=(0, 1))
        return {"tree": str(tree), "attention": percents.round().astype(int).tolist()}

    drop_outdated_scores(study)
    study.measure("training", recipe, training)
    study.measure("dev", recipe, partial(parsed, "dev", "dev", beam))
    study.measure("test", recipe, partial(parsed, "test", "test", beam))
    study.measure("greedy", recipe, partial(parsed, "greedy", "test", 1))
    study.measure("right-branching", {"treebank": treebank.fingerprint}, baseline)
    study.measure("example", recipe, example)


def train(study: Study, treebank: Treebank) -> Row:
    preset, changes = RECIPES[study.size]
    trees, pairs = treebank.trees("train"), study.folder / "pairs"
    write_pairs(pairs, trees, treebank.unseen("dev"), PRESETS[preset].changed(changes))
    resumed, began = (study.folder / "runs" / RUN).exists(), time.process_time()
    run = study.train(RUN, changes, preset=preset, architecture=PARSER, data=pairs, langs=LANGS)
    return {
        "trees": len(trees),
        "trained_on": len(run.prepared.source),
        "longest": run.loop.settings.max_length - 1,
        "vocabulary": run.prepared.tokenizer.size,
        "parameters": run.translator.model.parameter_count(),
        "steps": run.loop.progress.step,
        "epochs": round(run.loop.progress.step / run.loop.task.batches.per_epoch, 1),
        "cpu_seconds": None if resumed else round(time.process_time() - began),
    }


def drop_outdated_scores(study: Study) -> None:
    """Earlier releases also scored sentences that occur in training. Those are measured again."""
    for path in (study.folder / "measured").glob("*.json"):
        row = read_json(path).get("row", {})
        if "by_length" in row and "also_in_training" not in row:
            path.replace(path.with_suffix(".outdated"))


def scored(study: Study, treebank: Treebank, key: str, split: str, found: list[Tree]) -> Row:
    """Counts for each group of lengths. The trees are kept, for `score-trees` or EVALB itself."""
    gold = treebank.unseen(split)
    (folder := study.folder / "trees").mkdir(exist_ok=True)
    write_lines(folder / f"gold-{split}.trees", gold)
    write_lines(folder / f"{key}.trees", found)
    groups: dict[str, list[tuple[Counts, int]]] = {}
    unlabelled = replace(COLLINS, labelled=False)
    for ours, theirs in zip(gold, found, strict=True):
        result = compare([ours], [theirs])
        group = next((str(most) for most in LENGTHS if result.length <= most), "more")
        spans = compare([ours], [theirs], unlabelled).counts.matched
        groups.setdefault(group, []).append((result.counts, spans))
    return {
        "also_in_training": len(treebank.trees(split)) - len(gold),
        "by_length": {
            name: asdict(Counts.total(counts for counts, _ in groups[name]))
            | {"matched_spans": sum(spans for _, spans in groups[name])}
            for name in (*map(str, LENGTHS), "more")
            if name in groups
        },
    }
