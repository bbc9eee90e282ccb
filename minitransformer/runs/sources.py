"""Running a user's Python file, with the files beside it that it imports."""

import ast
import builtins
import inspect
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from minitransformer.pieces import REFERENCES

CHAPTER = "[0-9][0-9]_*"  # an exercise can also import the answers of other chapters
NEVER_LOCAL = sys.stdlib_module_names | {"numpy", "cupy", "minitransformer"}


def execute(source: bytes | str | ast.Module, filename: str, **names: Any) -> dict[str, Any]:
    """Run a file's present content, never cached bytecode, and return what it defines.

    `names` are defined before it runs.
    """
    return vars(run_module(source, filename, {}, names))


def run_module(
    source: bytes | str | ast.Module,
    filename: str,
    loaded: dict[Path, ModuleType],
    names: dict[str, Any],
) -> ModuleType:
    # Imported files are kept in `loaded`, and not looked up in sys.modules, so that the next
    # run sees an edit, and one student never gets another's file.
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


def own_file(module: str, importer: Path) -> Path | None:
    """The file that `import module` means: one beside the importer, or in another chapter."""
    if not module.isidentifier() or module in NEVER_LOCAL:
        return None
    folder = importer.absolute().parent
    places = [folder / f"{module}.py"]
    if folder.match(CHAPTER):
        places += sorted(folder.parent.glob(f"{CHAPTER}/{module}.py"))
    return next((place for place in places if place.is_file()), None)


def imported_files(path: Path) -> list[Path]:
    """The user's other files that this one imports, directly or through one of them."""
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
    home = getattr(function, "__globals__", {}).get("__name__", "")
    return home.startswith("minitransformer.")
