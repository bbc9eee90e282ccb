"""Whether an answer is the public solution, but for names, comments, annotations and layout."""

import ast
import re
from functools import cache

from minitransformer.course.catalog import Entry
from minitransformer.course.solutions import solution_source

SHORT = 40  # tokens of code, beyond the stub's

Definition = ast.FunctionDef | ast.ClassDef


def matches_solution(entry: Entry, source: bytes) -> bool:
    return definitions(solution_of(entry)) <= normal_form(source)


def normal_form(source: bytes) -> frozenset[str]:
    """Equal for two answers that differ only in names, comments, annotations and layout."""
    try:
        return frozenset(definitions(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return frozenset()


@cache
def solution_of(entry: Entry) -> bytes:
    return solution_source(entry.load()).encode()


def is_short(entry: Entry) -> bool:
    """Whether there is so little to write that many will match the solution unaided."""
    given = set(ast.unparse(bare(entry.stub.read_bytes())).splitlines())
    lines = ast.unparse(bare(solution_of(entry))).splitlines()
    code = " ".join(line for line in lines if line.startswith(" ") and line not in given)
    return len(re.findall(r"\w+|[^\w\s]", code)) < SHORT


def bare(source: bytes) -> ast.Module:
    """The code without docstrings, annotations and decorators."""

    class Stripper(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
            return None if isinstance(node.value, ast.Constant) else node

        def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
            return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    tree: ast.Module = Stripper().visit(ast.parse(source))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns, node.decorator_list = None, []
        elif isinstance(node, ast.arg):
            node.annotation = None
    return tree


def definitions(source: bytes) -> set[str]:
    """Each top-level definition, with the names that the file binds numbered in order of use."""
    found = [node for node in bare(source).body if isinstance(node, Definition)]
    top_level = {node.name for node in found}
    for definition in found:
        named = [
            (node, field)
            for node in ast.walk(definition)
            for kind, field in [(ast.Name, "id"), (ast.arg, "arg"), (Definition, "name")]
            if isinstance(node, kind)  # type: ignore[arg-type]
        ]
        bound = top_level | {
            getattr(node, field)
            for node, field in named
            if not isinstance(getattr(node, "ctx", None), ast.Load)
        }
        numbers: dict[str, int] = {}
        for node, field in named:
            if (name := getattr(node, field)) in bound:
                setattr(node, field, f"_{numbers.setdefault(name, len(numbers))}")
    return set(map(ast.dump, found))
