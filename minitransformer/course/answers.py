"""Reading a learner's file."""

import ast
import builtins
import inspect
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from minitransformer.course.catalog import entries
from minitransformer.pieces import REFERENCES


def without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        holder = isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef)
        if holder and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.dump(tree)


def is_untouched(path: Path, stub: Path) -> bool:
    try:
        return is_stub(path.read_bytes(), stub)
    except OSError:
        return False


def is_stub(source: bytes, stub: Path) -> bool:
    """Whether the code is still the stub's. Comments, layout and line endings do not count."""
    try:
        theirs = without_docstrings(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return theirs == without_docstrings(ast.parse(stub.read_bytes()))


def unwritten(source: bytes) -> set[str]:
    """The functions that do nothing but raise NotImplementedError."""
    last = {n.name: n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef)}
    return {
        name
        for name, node in last.items()
        for statement in node.body[ast.get_docstring(node) is not None :][:1]
        if ast.unparse(statement).startswith("raise NotImplementedError")
    }


def execute(source: bytes | str | ast.Module, filename: str, **names: Any) -> dict[str, Any]:
    """Run a file's present content, never cached bytecode, and return what it defines.

    It can import the learner's other answers. `names` are defined before it runs.
    """
    return vars(run_module(source, filename, {}, names))


def run_module(
    source: bytes | str | ast.Module,
    filename: str,
    loaded: dict[Path, ModuleType],
    names: dict[str, Any],
) -> ModuleType:
    # Imported answers are kept in `loaded`, and not looked up in sys.modules, so that the next
    # check sees an edit, and one student never gets another's file.
    def importer(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        def load(path: Path) -> ModuleType:
            return loaded.get(path) or run_module(path.read_bytes(), str(path), loaded, {})

        if path := own_file(name, here):
            return load(path)
        if level and not name:  # from . import learn_bpe
            paths = {each: own_file(each, here) for each in fromlist}
            return SimpleNamespace(**{each: load(path) for each, path in paths.items() if path})
        return builtins.__import__(name, globals, locals, fromlist, level)

    here = Path(filename)
    module = loaded[here] = ModuleType(f"answer_{here.stem}")
    own_builtins = vars(builtins) | {"__import__": importer}
    vars(module).update(names, __file__=filename, __builtins__=own_builtins)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    references = dict(REFERENCES)
    try:
        exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    finally:
        REFERENCES.update(references)  # a copied @piece must not replace the library's
    return module


@cache
def exercise_files() -> dict[str, str]:
    return {entry.name: entry.file for entry in entries()}


def own_file(module: str, importer: Path) -> Path | None:
    """The answer that `import learn_bpe` means: one beside the importer, or in its own chapter."""
    if module not in exercise_files():
        return None
    folder = importer.absolute().parent
    places = folder / f"{module}.py", folder.parent / exercise_files()[module]
    return next((place for place in places if place.is_file()), None)


def imported_files(path: Path) -> list[Path]:
    """The learner's other answers that this file imports, directly or through one of them."""
    found = [path.absolute()]
    for file in found:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (SyntaxError, ValueError):
            continue  # running it reports that
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = getattr(node, "module", None)
                for name in [origin] if origin else [alias.name for alias in node.names]:
                    if (other := own_file(name, file)) and other not in found:
                        found.append(other)
    return found[1:]


def as_piece(function: Any) -> Any:
    """The function under a copied @op or @piece, which the library applies for itself."""
    return inspect.unwrap(function, stop=lambda f: not is_library_wrapper(f))


def is_library_wrapper(function: Any) -> bool:
    home = getattr(function, "__globals__", {}).get("__name__")
    return home in ("minitransformer.pieces", "minitransformer.autograd.tensor")


def last_line_in(error: BaseException, filename: str) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == filename:
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == filename]
    return lines[-1] if lines else None
