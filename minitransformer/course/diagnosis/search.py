"""Finding the cause of a failure by trying small edits.

An edit that makes the answer pass, on fresh inputs too, shows where the fault is. An edit that
makes the solution give all of the answer's wrong results shows what the fault is.
"""

import ast
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from io import TextIOBase
from itertools import chain
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course import answers
from minitransformer.course.comparison import plain
from minitransformer.course.diagnosis.edits import quoted
from minitransformer.course.diagnosis.grafts import Grafts
from minitransformer.course.diagnosis.known import (
    alike,
    distinctive,
    fail_alike,
    leaves,
    same_comparison,
)
from minitransformer.course.diagnosis.program import Edit, Program
from minitransformer.course.diagnosis.statements import StatementEditor
from minitransformer.course.solutions import solution_source
from minitransformer.course.trial import UNWRITTEN, FailedAnswer, attempt, observe, parameters

# Edited code must not be able to touch a file, so an answer that names one of these is not edited.
SIDE_EFFECTS = {
    *("os", "shutil", "pathlib", "subprocess", "socket", "urllib", "io", "open", "exec", "eval"),
    *("save", "savez", "savetxt", "savefig", "tofile"),
}


@dataclass(frozen=True)
class Cause:
    text: str
    line: int | None = None  # where an edit fixes the answer, if one does
    complete: bool = True  # it accounts for every related check, and is no mere clue


class Discard(TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def find_cause(answer: FailedAnswer, seconds: float) -> Cause | None:
    if answer.failure.claim == UNWRITTEN or isinstance(answer.error, NameError | ImportError):
        return None
    found = None
    if seconds and not SIDE_EFFECTS & mentioned(ast.parse(answer.source)):
        quiet: Any = Discard()
        with (
            redirect_stdout(quiet),
            redirect_stderr(quiet),
            warnings.catch_warnings(action="ignore"),
        ):
            found = Search(answer, seconds).run()
    return found or unused_parameter(answer)


def mentioned(tree: ast.AST) -> set[str]:
    fields = ("id", "attr", "module", "name")
    words = (getattr(node, field, None) for node in ast.walk(tree) for field in fields)
    return {word.partition(".")[0] for word in words if isinstance(word, str)}


def unused_parameter(answer: FailedAnswer) -> Cause | None:
    if answer.failure.comparison is None:
        return None  # after a crash it is beside the point
    wanted = set(answer.exercise.names) & set(parameters(answer.check))
    defined = {n.name: n for n in ast.parse(answer.source).body if isinstance(n, ast.FunctionDef)}
    for function in (defined[name] for name in sorted(wanted & defined.keys())):
        read = {n.id for n in ast.walk(function) if isinstance(n, ast.Name)}
        for argument in function.args.args + function.args.kwonlyargs:
            if argument.arg not in {*read, *answer.exercise.optional}:
                return Cause(f"your {function.name} never uses `{argument.arg}`", complete=False)
    return None


class Search:
    def __init__(self, answer: FailedAnswer, seconds: float) -> None:
        self.answer, self.checks = answer, answer.exercise.checks
        self.deadline = time.process_time() + seconds
        self.yours = Program(answer.exercise, answer.source, answer.filename)
        self.ours = Program(answer.exercise, solution_source(answer.exercise), "<solution>")
        self.vague: Cause | None = None  # an imitation that names nothing, for want of better
        self.patience = 0.03  # seconds for one edited program in one check
        # A fixed answer passes the checks of the same functions, and all that it passed before.
        passed = [index for index in range(len(self.checks)) if index not in answer.errors]
        self.required = list(dict.fromkeys(answer.related + passed))

    def run(self) -> Cause | None:
        answer = self.answer
        for program in (self.yours, self.ours):
            start = time.process_time()
            attempt(answer.check, program.recorder(), answer.seed)
            self.patience = max(self.patience, 3 * (time.process_time() - start))
        defined = answers.execute(self.ours.source, "<solution>")
        self.yours.names = {name: value for name, value in defined.items() if name[0] != "_"}
        if self.is_fixed(None):
            return None  # it fails only now and then, so a pass would prove nothing
        yours, ours = StatementEditor(self.yours), StatementEditor(self.ours)
        slips = chain(
            yours.edits(yours.removals), yours.edits(yours.slips), yours.statement_edits()
        )
        omissions = chain(ours.edits(ours.removals), ours.statement_edits())
        grafts = Grafts(yours, ours)
        # Each stage may take a share of the time that is left, so that the later ones get a turn.
        for method, edits, share in [
            (self.repair, slips, 0.35),
            (self.repair, yours.edits(grafts.constants), 0.15),
            (self.repair, yours.edits(yours.mix_ups), 0.35),
            (self.imitation, omissions, 0.3),
            (self.repair, yours.edits(yours.wrappings), 0.25),
            (self.repair, yours.edits(grafts.missing_steps), 0.25),
            (self.repair, yours.missing_statements(), 0.25),
            (self.imitation, chain(ours.edits(ours.slips), ours.edits(ours.mix_ups)), 0.3),
            (self.repair, yours.edits(grafts.replacements), 0.5),
            (self.repair, yours.edits(grafts.other_steps), 0.5),
            (self.repair, yours.edits(yours.missing_operands, outermost_first=True), 1),
        ]:
            if cause := method(edits, share):
                return cause
        return unused_parameter(answer) or self.vague or self.last_right_value()

    def in_time(self, edits: Iterable[Edit], share: float) -> Iterator[Edit]:
        """The edits, until this share of the time that is left has gone."""
        now = time.process_time()
        end = now + share * (self.deadline - now)
        for edit in edits:
            if time.process_time() > end:
                return
            yield edit

    def is_fixed(self, edit: Edit | None) -> bool:
        answer = self.answer
        runs = [(self.checks[index], answer.seed) for index in self.required]
        runs += [(check, seed) for check, _ in runs for seed in answer.fresh_seeds(check)]
        try:
            with self.yours.limited(self.patience):
                functions = self.yours.load(edit)
        except BaseException:
            return False
        for number, (check, seed) in enumerate(runs):
            with self.yours.limited(self.patience * (10 if number else 1)):
                if attempt(check, functions, seed):
                    return False
        return True

    def repair(self, edits: Iterable[Edit], share: float) -> Cause | None:
        """The first edit that fixes the answer. One fault can often be undone on several lines."""
        found: list[Edit] = []
        for edit in self.in_time(edits, share):
            if all(edit.node is not other.node for other in found) and self.is_fixed(edit):
                found.append(self.reduced(edit))
                self.deadline = min(self.deadline, time.process_time() + 0.5)
            if found and (time.process_time() > self.deadline or not found[0].look_at):
                break
        if not found:
            return None
        edit, line = found[0], found[0].node.lineno
        if not edit.look_at:
            text = f"{quoted(edit.node)} on line {line} has the wrong value, and the rest is right"
            return Cause(text, line)
        look_at = edit.look_at.replace("{}", quoted(self.with_context(edit, found)))
        if len(edit.changes) > 1:
            text = f"one small change, made in {len(edit.changes)} places, fixes it"
            return Cause(f"{text}: on line {line}, look at {look_at}", line)
        others = sorted({each.node.lineno for each in found if len(each.changes) == 1} - {line})
        also = f" (or on line {' or '.join(map(str, others[:3]))})" if others else ""
        return Cause(f"one small change on line {line}{also} fixes it: look at {look_at}", line)

    def reduced(self, edit: Edit) -> Edit:
        """An edit of several places, without those that it does not need."""
        if len(edit.changes) == 1:
            return edit
        for change in edit.changes:
            fewer = replace(edit, changes=[each for each in edit.changes if each is not change])
            edit = fewer if self.is_fixed(fewer) else edit
        container, key = edit.changes[0][0]
        return replace(edit, node=container[key])

    def with_context(self, edit: Edit, found: list[Edit]) -> Any:
        """The node itself, or for "the axis in ..." and the like, enough around it to find it.

        That takes in any other place on the line where the same edit would do.
        """
        small = (ast.Name, ast.Constant, ast.UnaryOp, ast.keyword, ast.Slice, ast.comprehension)
        if " in {}" not in edit.look_at:
            return edit.node
        twins = [
            e.node for e in found if (e.look_at, e.node.lineno) == (edit.look_at, edit.node.lineno)
        ]
        around = [
            node
            for node in (edit.node, *self.yours.ancestors(edit.node))
            if not isinstance(node, small)
            and getattr(self.yours.parents.get(node), "slice", None) is not node
            and quoted(node) not in edit.look_at
        ]
        whole = (n for n in around if {*twins} <= {*ast.walk(n)} and not quoted(n).endswith("...`"))
        return next(whole, around[0] if around else edit.node)

    def imitation(self, edits: Iterable[Edit], share: float) -> Cause | None:
        """The first edit of the solution that gives every result that the answer gives."""
        comparison = self.answer.failure.comparison
        if comparison is None or is_degenerate(comparison.got):
            return None
        for edit in self.in_time(edits, share):
            if edit.as_if and self.imitates(edit):
                cause = Cause(
                    f"it behaves exactly like the solution with {edit.as_if}{self.step(edit)}"
                )
                if "`" in cause.text:
                    return cause
                self.vague = self.vague or cause
        return None

    def imitates(self, edit: Edit) -> bool:
        answer = self.answer
        try:
            functions = self.ours.load(edit)
        except BaseException:
            return False
        for index in answer.related:
            with self.ours.limited(self.patience * (1 if index == answer.first else 10)):
                error = attempt(self.checks[index], functions, answer.seed)
            if not fail_alike(error, answer.errors.get(index)):
                return False
        for (check, seed), theirs in zip(answer.runs, answer.observed, strict=True):
            with self.ours.limited(self.patience * 10):
                ours = observe(check, functions, seed)
            if len(ours) != len(theirs) or not all(map(same_comparison, ours, theirs)):
                return False
        return True

    def last_right_value(self) -> Cause | None:
        """The last variable that holds what a step of the solution holds, in the failing case."""

        ours, right = self.ours.history, []
        for node, value in self.yours.values.items():
            line = self.yours.parents[node]
            computed = isinstance(line, ast.Assign) and isinstance(node, ast.Call | ast.BinOp)
            array = plain(value) if computed and isinstance(value, np.ndarray | Tensor) else None
            if distinctive(array) and any(alike(array, plain(each)) for each in ours):
                right.append(line)
        if not right or not self.answer.failure.comparison:
            return None
        last = max(right, key=lambda line: line.lineno)
        return Cause(
            f"in the failing case {quoted(last.targets[0])} is still right on line {last.lineno}",
            complete=False,
        )

    def step(self, edit: Edit) -> str:
        """Which of the solution's steps an edit is in, by the name of its result."""
        for node in self.ours.ancestors(edit.node) if isinstance(edit.node, ast.expr) else []:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                return f", where it computes `{node.targets[0].id}`"
        return ""


def is_degenerate(got: Any) -> bool:
    """Whether it is empty, or all zeros, None or NaN: results that many mistakes give."""
    return not any(
        isinstance(x, str) or (isinstance(x, int | float) and 0 < abs(x) < 1e300)
        for x in leaves(got)
    )
