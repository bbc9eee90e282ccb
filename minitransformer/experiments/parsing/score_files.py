"""`experiment score-trees`: pair two files' sentences, compare them, and report as EVALB does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minitransformer.data.text import read_lines
from minitransformer.experiments.parsing.evalb import Compared, Counts, compare, percent
from minitransformer.experiments.parsing.params import COLLINS, Params
from minitransformer.experiments.parsing.trees import WRAPPERS, Tree, parse_brackets
from minitransformer.experiments.tables import markdown_table
from minitransformer.messages import UserError, note


def compare_files(
    gold_path: Path, test_path: Path, params: Params = COLLINS, encoding: str = "utf-8-sig"
) -> list[Compared]:
    gold = sentences(list(read_lines(gold_path, encoding)), gold_path)
    if not gold:
        raise UserError(f"{gold_path} holds no trees.")
    test = answers(list(read_lines(test_path, encoding)), test_path, list(gold))
    if len(test) != len(gold):
        raise UserError(
            f"{gold_path} has {len(gold):,} trees but {test_path} has {len(test):,}. "
            "A sentence without a parse needs a blank line, or (())."
        )
    results, errors, lopsided = [], 0, 0
    for number, (ours, theirs) in enumerate(zip(gold.values(), test, strict=True), 1):
        if isinstance(theirs, UserError):
            unscored = compare(ours, [], params)
            result = replace(unscored, counts=Counts(sentences=1, errors=1), problem=str(theirs))
        else:
            result = compare(ours, theirs, params)
            lopsided += result.counts.valid and wrapper(ours, params) != wrapper(theirs, params)
        results.append(result)
        if result.problem:
            note(f"Sentence {number} is left out: {result.problem.removesuffix('.')}.")
            if (errors := errors + 1) > params.max_errors + 1:  # EVALB too allows one more
                raise UserError(
                    f"Stopped at {errors} error sentences. Do the files hold the same sentences in "
                    "the same order? To score the rest anyway, raise MAX_ERROR in --params."
                )
    if lopsided:
        note(
            f"Warning: in {lopsided:,} sentence(s) the outermost brackets, ( or (ROOT or (TOP, "
            "differ. As in EVALB, they count as phrases unless DELETE_LABEL names them."
        )
    return results


def sentences(lines: list[str], path: Path) -> dict[int, list[Tree]]:
    """The trees of each sentence, by its first line. Trees that share a line are fragments."""
    found: dict[int, list[Tree]] = {}
    start = end = 0
    for first, last, tree in parse_brackets(lines, str(path)):
        start, end = start if first == end else first, last
        found.setdefault(start, []).append(tree)
    return found


def answers(lines: list[str], path: Path, gold_lines: list[int]) -> list[list[Tree] | UserError]:
    """With a line for each sentence, a blank line is skipped and a broken one affects no other."""
    filled = [number for number, line in enumerate(lines, 1) if line.strip()]
    for numbers in (filled, gold_lines, list(range(1, len(gold_lines) + 1))):
        complete = len(numbers) == len(gold_lines) and numbers[-1] <= len(lines)
        if complete and set(filled) <= set(numbers):
            return [one_line(lines[number - 1], path, number) for number in numbers]
    return list(sentences(lines, path).values())


def one_line(line: str, path: Path, number: int) -> list[Tree] | UserError:
    try:
        return [tree for _, _, tree in parse_brackets([line], str(path), first_line=number)]
    except UserError as error:
        return error


def wrapper(trees: Sequence[Tree], params: Params) -> str | None:
    """The label of a bracket that only wraps the sentence, if it is going to be scored."""
    label = trees[0].label
    return label if label in WRAPPERS - params.deleted else None


def report(results: Sequence[Compared], params: Params) -> str:
    if not any(result.counts.valid for result in results):
        raise UserError(
            f"None of the {len(results):,} sentence(s) can be scored: each test tree is missing, "
            "broken, or has other words than its gold tree."
        )
    short = [result for result in results if result.length <= params.cutoff]
    every, some = (figures(Counts.total(r.counts for r in part)) for part in (results, short))
    kind = "Labelled" if params.labelled else "Unlabelled"
    header = [f"{kind} brackets", "All", f"Up to {params.cutoff} words"]
    return markdown_table(header, [[name, every[name], some[name]] for name in every])


def figures(counts: Counts) -> dict[str, str]:
    whole = {
        "Sentences": counts.sentences,
        "Error sentences": counts.errors,
        "Skipped sentences": counts.skipped,
        "Valid sentences": counts.valid,
    }
    shares = {
        "Recall": counts.recall,
        "Precision": counts.precision,
        "F1": counts.f1,
        "Complete match": percent(counts.exact, counts.valid),
        "Average crossing": counts.crossing / max(counts.valid, 1),
        "No crossing": percent(counts.uncrossed, counts.valid),
        "At most 2 crossing": percent(counts.little_crossed, counts.valid),
        "Tagging accuracy": percent(counts.right_tags, counts.words),
    }
    shown = {name: f"{share:.2f}" if counts.valid else "-" for name, share in shares.items()}
    return {name: str(count) for name, count in whole.items()} | shown
