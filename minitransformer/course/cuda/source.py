"""A kernel's source text: its name, its parameters, and where its lines are in the Python file."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minitransformer.messages import UserError

# NVRTC has no standard headers, so both compilers are given these.
CONSTANTS = """
#undef INFINITY
#undef FLT_MAX
#define INFINITY __int_as_float(0x7f800000)
#define FLT_MAX 3.402823466e38f
"""
COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
SIGNATURE = re.compile(
    r'extern\s+"C"\s+__global__\s+void\s+(?:__launch_bounds__\(.*?\)\s*)?(\w+)\s*\(([^)]*)\)'
)
TYPES = {"float": "float32", "int": "int32", "unsigned": "uint32", "unsigned int": "uint32"}


class KernelError(UserError):
    """A kernel that cannot be compiled or launched, or that did something forbidden."""

    def __init__(self, name: str, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.name, self.line = name, line  # the line is the Python file's


class Parameter(NamedTuple):
    name: str
    type: str
    pointer: bool
    constant: bool

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(TYPES[self.type])


@dataclass
class Source:
    text: str
    file: str  # the Python file that holds the text

    @cached_property
    def code(self) -> str:
        """Without comments, and with each line where it was."""
        return COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), self.text)

    @cached_property
    def signature(self) -> re.Match[str]:
        found = list(SIGNATURE.finditer(self.code))
        if len(found) != 1:
            raise KernelError(
                "compile-error",
                'A Kernel holds one function that begins extern "C" __global__ void. '
                f"This one holds {len(found)}.",
            )
        if include := re.search(r"#\s*include", self.code):
            problem = "Leave out #include: expf, INFINITY and the like are there already."
            raise self.error("compile-error", problem, self.line_at(include.start()))
        return found[0]

    @property
    def name(self) -> str:
        return self.signature[1]

    @cached_property
    def parameters(self) -> list[Parameter]:
        parameters = []
        for text in self.signature[2].split(",") if self.signature[2].strip() else []:
            words = [w for w in re.findall(r"\w+", text) if w not in ("const", "__restrict__")]
            if (kind := " ".join(words[:-1])) not in TYPES or text.count("*") > 1:
                problem = f"`{text.strip()}` must be a named float or int, or a pointer to them."
                raise self.error("compile-error", problem, self.line_at(self.signature.start()))
            constant = "const" in text.partition("*")[0].split()
            parameters.append(Parameter(words[-1], kind, "*" in text, constant))
        return parameters

    def line_at(self, position: int) -> int:
        return self.code.count("\n", 0, position) + 1

    def line_in_file(self, line: int) -> int | None:
        """Of the file's lines with this text, the one with the most of its neighbours too."""
        try:
            theirs = Path(self.file).read_text("utf-8-sig", errors="replace").split("\n")
        except OSError:  # a notebook's cell
            return None
        ours, at = self.text.split("\n"), line - 1

        def agreeing(place: int) -> int:
            after, before = (theirs[place:], ours[at:]), (theirs[place::-1], ours[at::-1])
            return sum(sum(takewhile(bool, map(eq, *pair))) for pair in (after, before))

        places = [i for i, text in enumerate(theirs) if ours[at].strip() and ours[at] in text]
        return max(places, key=agreeing) + 1 if places else None

    def error(self, name: str, problem: str, *lines: int) -> KernelError:
        """The problem, and under it these lines of the kernel, numbered as in the Python file."""
        ours = self.text.split("\n")
        places = {line: self.line_in_file(line) for line in lines if 0 < line <= len(ours)}
        quoted = [f"  line {at or n}: {ours[n - 1].strip()[:90]}" for n, at in places.items()]
        return KernelError(name, "\n".join([problem, *quoted]), next(iter(places.values()), None))

    def compile_error(self, log: str) -> KernelError:
        """The first error in the log of g++, clang++ or NVRTC."""
        found = re.search(r"^kernel\.cu[:(](\d+)[:\d)]*: (?:\w+ )?error: (.*)", log, re.MULTILINE)
        if not found:
            first = next(iter(re.findall(r"(?:undefined|error).*", log)), log.strip())
            lines = map(int, re.findall(r"kernel\.cu:(\d+)", log)[:1])
            return self.error(
                "compile-error", f"The kernel does not compile: {first[:250]}", *lines
            )
        line = int(found[1])
        # A missing semicolon is noticed only at the start of the next statement.
        above = self.code.split("\n")[: line - 1]
        previous = max((n for n, text in enumerate(above, 1) if text.strip()), default=0)
        unended = previous and ";" in found[2] and above[previous - 1].strip()[-1] not in ";{}"
        problem = f"The kernel does not compile: {found[2][:250]}"
        return self.error("compile-error", problem, *([previous] if unended else []), line)
