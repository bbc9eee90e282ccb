"""Edits that put a part of the solution into the answer. The learner is told where, never what."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from typing import Any

from minitransformer.course.diagnosis.edits import (
    Editor,
    Rewrite,
    called,
    code,
    kinds,
    literally,
    quoted,
)
from minitransformer.course.diagnosis.program import children

HOLE = "HOLE_"
Scalar = int | float | str


class Grafts:
    def __init__(self, answer: Editor, solution: Editor) -> None:
        self.answer, self.solution = answer, solution
        self.definitions = {function: definitions(function) for function in solution.variables}
        self.parts: list[tuple[str, set[str], Any]] = []  # text, the variables it needs, its value
        self.contexts: list[tuple[str, set[str], Any]] = []  # the same, with the hole's value
        self.keywords: dict[str, list[str]] = {}
        for node in solution.expressions:
            self.parts += [(*form, solution.values[node]) for form in self.forms(node)]
            for (container, key), child in operands(node, solution.values):
                container[key] = ast.Name(HOLE, ast.Load())
                self.contexts += [(*f, solution.values[child]) for f in self.forms(node)]
                container[key] = child
            if isinstance(node, ast.Call):
                self.keywords.setdefault(called(node), []).extend(map(code, node.keywords))

    def forms(self, node: Any) -> list[tuple[str, set[str]]]:
        """An expression as written, and with the solution's own variables spelled out."""
        variables = self.solution.scope(node).keys()
        spelled = Inliner(self.definitions.get(self.solution.program.function_of(node), {}))
        forms = {}
        for form in (node, spelled.visit(copy.deepcopy(node))):
            names = {each.id for each in ast.walk(form) if isinstance(each, ast.Name)}
            bound = {
                n.id
                for n in ast.walk(form)
                if isinstance(getattr(n, "ctx", 0), ast.Store) and isinstance(n, ast.Name)
            }
            bound |= {n.arg for n in ast.walk(form) if isinstance(n, ast.arg)}
            forms[code(form)] = (names & variables) - bound
        return list(forms.items())

    def usable(self, parts: list[tuple[str, set[str], Any]], node: Any) -> list[str]:
        kind, scope = kinds(self.answer.values[node]), self.answer.scope(node).keys()
        return list(
            dict.fromkeys(
                text
                for text, needs, value in parts
                if needs <= scope
                and kinds(value)[0] == kind[0]
                and ("array" in kinds(value)) == ("array" in kind)
            )
        )

    def constants(self, node: Any) -> Iterator[Rewrite]:
        """One of the solution's numbers, strings or named constants, in place of the answer's."""
        value, literal = self.answer.values[node], isinstance(node, ast.Constant)
        if isinstance(node, ast.Constant | ast.Name | ast.Subscript) and isinstance(value, Scalar):
            scalars = {
                text: v for text, needs, v in self.parts if isinstance(v, Scalar) and not needs
            }
            for text, ours in scalars.items():
                named = text.isupper() and text.isidentifier()
                fits = isinstance(ours, str) == isinstance(value, str) and ours != value
                if fits and (named or (literal and text == repr(ours))):
                    yield text, f"the value {literally(quoted(node))} in {{}}", ""

    def other_steps(self, node: Any) -> Iterator[Rewrite]:
        """One of the solution's operations, in place of the answer's on the same operand."""
        for _, operand in operands(node, self.answer.values):
            for text in self.usable(self.contexts, operand):
                look_at = f"what {{}} does with {literally(quoted(operand))}"
                yield text.replace(HOLE, f"({code(operand)})"), look_at, ""

    def missing_steps(self, node: Any) -> Iterator[Rewrite]:
        if isinstance(node, ast.Call):
            yield from self.answer.with_keywords(node, self.keywords.get(called(node), []))
        if not isinstance(node, ast.Constant):
            for text in self.usable(self.contexts, node):
                yield (
                    text.replace(HOLE, f"({code(node)})"),
                    "what is done with {}",
                    "",
                )

    def replacements(self, node: Any) -> Iterator[Rewrite]:
        # That the whole result is wrong is no news.
        whole = isinstance(self.answer.program.parents[node], ast.Return | ast.Lambda)
        if not whole and not callable(self.answer.values[node]):
            for text in self.usable(self.parts, node):
                if text != code(node):
                    yield text, "", ""


def operands(node: Any, values: dict[ast.AST, Any]) -> list[Any]:
    """The places in an operation where a value goes in, and what stands there."""
    method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return [
        (slot, child)
        for slot, child in [*children(node), *(children(node.func) if method else [])]
        if child in values
        and not isinstance(child, ast.Constant)
        and kinds(values[child])[0] == kinds(values[node])[0] != "function"
    ]


def definitions(function: ast.AST | None) -> dict[str, ast.expr]:
    """The variables that are assigned just once, and their expressions."""
    nodes = list(ast.walk(function)) if function else []
    stores = Counter(
        n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    )
    stores.update(n.arg for n in nodes if isinstance(n, ast.arg))
    found = {}
    for node in nodes:
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            for at, name in enumerate(getattr(target, "elts", [target])):
                if isinstance(name, ast.Name) and stores[name.id] == 1:
                    if name is target:
                        found[name.id] = value
                    elif isinstance(value, ast.Tuple):
                        found[name.id] = value.elts[at]
                    else:
                        found[name.id] = ast.parse(f"[*({code(value)})][{at}]", mode="eval").body
    return found


class Inliner(ast.NodeTransformer):
    def __init__(self, definitions: dict[str, ast.expr]) -> None:
        self.definitions = definitions

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id not in self.definitions:
            return node
        others = {name: value for name, value in self.definitions.items() if name != node.id}
        return Inliner(others).visit(copy.deepcopy(self.definitions[node.id]))
