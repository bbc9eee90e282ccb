"""Imports go one way, and the package never leans on the libraries that it is compared with."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import minitransformer

PACKAGE = Path(minitransformer.__file__).parent
ORDER = "backend messages files bare_weights pieces randomness autograd internals ops nn"
ORDER += " guard optim data search"
ORDER += " kernels models runs inference language training experiments course doctor cli __main__"
ORDER = ORDER.split()
CORE = {"autograd", "ops", "nn", "optim", "search"}


def imports():
    """(file, its top-level part, a module that it imports), inside functions too."""
    for path in sorted(PACKAGE.rglob("*.py")):
        file = path.relative_to(PACKAGE)
        part = file.parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file, part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = ".".join((PACKAGE.name, *file.parent.parts))
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((file, part, f"{module}.{alias.name}") for alias in node.names)


IMPORTS = list(imports())


def test_imports_go_one_way():
    ours = [
        (file, part, module.split(".")[1])
        for file, part, module in IMPORTS
        if module.startswith("minitransformer.") and part != "__init__"
    ]
    assert len(ours) > 100
    assert {part for _, part, _ in ours} <= set(ORDER)
    allowed = {part: {"__version__", *ORDER[: i + 1]} for i, part in enumerate(ORDER)}
    assert [(file, used) for file, part, used in ours if used not in allowed[part]] == []


def test_no_files_import_each_other_in_a_circle():
    modules = {".".join((PACKAGE.name, *file.with_suffix("").parts)) for file, _, _ in IMPORTS}
    needs = {}
    for file, part, used in IMPORTS:
        found = (used, f"{used}.__init__", used.rpartition(".")[0])
        found += (f"{found[2]}.__init__",)
        if part != "__init__" and (module := next((m for m in found if m in modules), None)):
            importer = ".".join((PACKAGE.name, *file.with_suffix("").parts))
            needs.setdefault(importer, set()).update(
                {module} - {importer, "minitransformer.__init__"}
            )
    assert len(needs) > 100
    TopologicalSorter(needs).prepare()  # which raises CycleError, and names the files


def test_no_oracle_is_imported_and_the_core_knows_no_gpu():
    for file, part, module in IMPORTS:
        library = module.partition(".")[0]
        assert library not in {"torch", "transformers", "ctranslate2", "pickle"}, file
        assert part not in CORE or library != "cupy", file


def test_a_translation_loads_nothing_slow(trained):
    script = (
        "import sys, minitransformer.cli\n"
        "assert 'minitransformer.training.run' not in sys.modules\n"
        "minitransformer.translate('one two', sys.argv[1], device='cpu')\n"
        "print(*{'torch', 'cupy', 'matplotlib', 'sacrebleu', 'requests'} & sys.modules.keys())"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, trained.folder], text=True)
    assert loaded.split() == []
