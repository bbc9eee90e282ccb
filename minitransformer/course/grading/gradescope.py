"""Gradescope: its results.json, and the autograder zip that writes one."""

import io
import json
import re
import sys
import time
import zipfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from minitransformer.course.catalog import HERE, Entry
from minitransformer.course.checking.verdict import PASSED
from minitransformer.course.folders import shipped
from minitransformer.course.folders.material import for_an_autograder
from minitransformer.course.grading.marking import Mark, marks_of
from minitransformer.course.grading.scheme import Scheme, rounded
from minitransformer.course.grading.submissions import find_submissions
from minitransformer.files import write_atomically
from minitransformer.messages import UserError, visible

MINUTES = 9.0  # Gradescope's own default is 10, and a time-out there scores zero
MEMORY = 400 << 20  # for one answer, of a container's 768 MB
UNFINISHED = "The grading stopped before its end. Submit again, or tell your instructor."

SETUP = """#!/usr/bin/env bash
# The image's own Python may be too old, so uv supplies the one that this zip was built with.
set -euo pipefail
root="${{AUTOGRADER:-/autograder}}"
python3 -m pip --version || {{ apt-get update && apt-get install -y python3-pip; }}
python3 -m pip install --target "$root/uv" uv
"$root/uv/bin/uv" venv --python {python} "$root/venv"
"$root/uv/bin/uv" pip install --python "$root/venv/bin/python" -r "$root/source/requirements.txt"
# Fail now if anything is missing, and compile once and not for every submission.
PYTHONPATH="$root/source" "$root/venv/bin/python" -P -c \\
  "from minitransformer import cli; import minitransformer.course.checking.worker"
"""

INSTALL_COMPILER = "command -v g++ || { apt-get update && apt-get install -y g++; }\n"

RUN = """#!/usr/bin/env bash
root="${{AUTOGRADER:-/autograder}}"
mkdir -p "$root/results"
rm -f "$root/results/results.json"
PYTHONPATH="$root/source" "$root/venv/bin/python" -P -m minitransformer course grade \\
  "$root/submission" --gradescope "$root/results/results.json" --minutes {minutes:g} {options}
# In case Python could not even start.
[ -f "$root/results/results.json" ] || echo '{fallback}' > "$root/results/results.json"
exit 0
"""


def tests_of(entry: Entry, mark: Mark | None, scheme: Scheme) -> list[dict[str, object]]:
    """An exercise's test. If it has hidden checks, its score is in a second, shown later."""
    verdict = mark and mark.verdict
    score = {"score": mark.points if mark else 0, "max_score": scheme.points[entry]}
    public: dict[str, object] = {
        "name": f"{entry.id} {entry.name}",
        "number": entry.id,
        "status": "passed" if verdict and verdict.state == PASSED else "failed",
        "output": visible(str(verdict or "The grading stopped before this exercise.")),
        "output_format": "text",  # it quotes what the student's code printed
        "tags": [entry.folder, *([verdict.mistake] if verdict and verdict.mistake else [])],
        "visibility": "visible",
    }
    if entry not in scheme.hidden:
        return [public | score]
    hidden = {
        "name": f"{entry.id} {entry.name}, with the hidden checks",
        "status": "passed" if mark and mark.state == PASSED else "failed",
        "output": (mark and mark.hidden_summary) or "The hidden checks could not be run.",
        "visibility": "after_published",
    }
    return [public | {"score": 0, "max_score": 0}, public | hidden | score]


def check_minutes(minutes: float) -> None:
    if not 0 < minutes <= 24 * 60:
        raise UserError(f"--minutes {minutes:g}: it must be above 0, and at most a day.")


def write_results(folder: Path, target: Path, scheme: Scheme, minutes: float = MINUTES) -> str:
    """Grade one submission.

    A new file is rewritten after each exercise, so that a crash leaves the marks earned so far.
    One that exists is replaced only at the end.
    """
    began, is_new = time.monotonic(), not target.exists()
    marks: dict[Entry, Mark] = {}

    def save(output: str, *, final: bool = False) -> None:
        if not (is_new or final):
            return
        results = {
            "score": rounded(sum(mark.points for mark in marks.values())),
            "execution_time": round(time.monotonic() - began),
            "output": visible(output),
            "output_format": "text",
            "extra_data": {"seed": scheme.seed},
            "tests": [test for e in scheme.points for test in tests_of(e, marks.get(e), scheme)],
        }
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, json.dumps(results, indent=1).encode())

    try:
        check_minutes(minutes)
        save(UNFINISHED)
        (submission,) = find_submissions(folder, list(scheme.points), one=True)
        scheme = scheme.verified()
        for mark in marks_of(submission, scheme, began + 60 * minutes, MEMORY):
            marks[mark.entry] = mark
            save(UNFINISHED)
    except Exception as error:
        save(f"{UNFINISHED}\n{type(error).__name__}: {error}")
        raise
    passed = sum(mark.verdict.state == PASSED for mark in marks.values())
    tally = f"{passed} of {len(scheme.points)} exercises passed"
    tally += " the public checks. There are hidden ones too." if scheme.hidden else "."
    if scheme.fresh:  # the next submission gets another, so this one gives nothing away
        tally += f"\nThe checks' inputs were drawn with --seed {scheme.seed}."
    summary = "\n".join([tally, *submission.notes])
    save(summary, final=True)
    return summary


def requirements() -> str:
    """Our dependencies at the versions installed here, so that the verdicts are the same there."""
    needed = [line for line in metadata.requires("minitransformer") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in needed]
    return "".join(f"{name}=={metadata.version(name)}\n" for name in names)


def options_of(scheme: Scheme) -> str:
    """The scheme as options of `course grade`, for run_autograder."""
    options = [f"--only {','.join(entry.id for entry in scheme.points)}"]
    options += [] if scheme.fresh else [f"--seed {scheme.seed}"]
    options += [f"--points {','.join(f'{e.id}={n}' for e, n in scheme.points.items())}"]
    options += ["--partial"] if scheme.partial else []
    options += ['--hidden "$root/source/hidden"'] if scheme.hidden else []
    return " ".join(options)


def package_files() -> dict[str, bytes]:
    """This package as its wheel lays it out, with stubs and examples but no chapters or docs."""
    material = [HERE / name for name in (*shipped.FOLDERS, shipped.ORIGINALS, shipped.LIST)]
    files = {
        path.relative_to(HERE.parents[1]).as_posix(): path.read_bytes()
        for path in sorted(HERE.parent.rglob("*"))
        if path.is_file() and path.suffix != ".pyc" and not any(map(path.is_relative_to, material))
    }
    return files | {f"minitransformer/course/{n}": data for n, data in for_an_autograder().items()}


def build_autograder(target: Path, scheme: Scheme, minutes: float = MINUTES) -> None:
    """A zip with the two scripts, the hidden checks and this very package."""
    check_minutes(minutes)
    if target.exists():
        raise UserError(f"{target} exists. Choose another name, or delete it.")
    # The autograder installs a compiler for itself, so this machine need not have one.
    checkable = [e for e in scheme.points if not ((missing := e.load().missing) and missing())]
    points = {entry: scheme.points[entry] for entry in checkable}
    hidden = {entry: path for entry, path in scheme.hidden.items() if entry in checkable}
    replace(scheme, points=points, hidden=hidden).verified()
    texts = {
        "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)),
        "run_autograder": RUN.format(
            fallback=json.dumps({"score": 0, "output": UNFINISHED}),
            minutes=minutes,
            options=options_of(scheme),
        ),
        "requirements.txt": requirements(),
    }
    if any(entry.load().missing for entry in scheme.points):
        texts["setup.sh"] += INSTALL_COMPILER
    target.parent.mkdir(parents=True, exist_ok=True)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for name, text in texts.items():
            info = zipfile.ZipInfo(name, time.localtime()[:6])
            info.create_system = 3  # Unix, even if built on Windows, or the mode would be ignored
            info.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            zipped.writestr(info, text)
        for entry, path in scheme.hidden.items():
            zipped.write(path, f"hidden/{entry.name}.py")
        for name, data in package_files().items():
            zipped.writestr(name, data)
    write_atomically(target, content.getvalue())
