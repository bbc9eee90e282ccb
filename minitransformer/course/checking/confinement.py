"""Keep the answer that this process is about to run away from everything else on the machine.

Two layers, and neither can be lifted. On Linux 5.13 and later the kernel (Landlock) limits which
files this process and its children read and write. On every system an audit hook does the same
for Python code, and refuses what would reach other processes or the checker's own variables.
Like tampering.py, this module runs as a private copy.
"""

import builtins
import ctypes
import os
import signal
import struct
import sys
from collections.abc import Sequence
from os.path import isdir, normcase, realpath
from pathlib import Path, PurePath
from sys import _getframe
from typing import Any

from minitransformer.course.checking.tampering import IMPORT, INSTALLED, PACKAGES, STANDARD_LIBRARY

globals()["__builtins__"] = dict(vars(builtins))  # a copy, which no answer can patch

SEPARATOR = os.sep
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# What libraries and a compiler read.
SYSTEM = ["/usr", "/lib", "/lib64", "/bin", "/etc", "/sys", "/proc", "/dev", "/System", "/nix"]
HARMLESS = {"import", "compile", "builtins.id", "time.sleep", "builtins.input"}
HARMLESS |= {"marshal.dumps", "pickle.find_class", "array.__new__"}
HARMLESS |= {"object.__setattr__", "object.__delattr__"}
HARMLESS |= {"os.listdir", "os.scandir", "os.walk", "os.putenv", "os.unsetenv", "glob.glob"}
HARMLESS |= {"glob.glob/2", "pathlib.Path.glob", "pathlib.Path.rglob", "sys._getframemodulename"}
HARMLESS |= {"tempfile.mkstemp", "tempfile.mkdtemp", "sys.unraisablehook"}
# Events that change a file, with the number of paths that their arguments begin with.
CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "shutil.rmtree": 1, "os.rename": 2}
MAKES_CODE = {"exec", "function.__new__", "code.__new__"}
STARTS_A_PROGRAM = {"subprocess.Popen", "os.posix_spawn", "_posixsubprocess.fork_exec"}
REACHES_OUTSIDE = ("os.", "subprocess.", "_posix", "socket.", "shutil.", "_winapi.", "winreg.")


class Refused(PermissionError, ValueError):
    """Python's own modules do without a file after the first, and without a frame the second."""


def confine(scratch: Path, readable: Sequence[Path], *, compiles: bool) -> None:
    """From now on, write only in `scratch`, and read only that, `readable` and installed code."""
    package_parent = Path(__file__).parents[3]  # may be a clone, with an instructor's files in it
    python = [entry for entry in sys.path if Path(entry) != package_parent]
    installed = [*PACKAGES, *python, sys.prefix, sys.base_prefix]
    devices = [os.devnull, *map(str, Path("/dev").glob("nvidia*")), "/dev/dxg"]
    own = tuple(map(as_prefix, [scratch, *devices]))
    open_to_all = own + tuple(map(as_prefix, [*readable, *installed]))
    system = tuple(map(as_prefix, SYSTEM))
    if sys.platform == "linux":
        landlock(readable=[*open_to_all, *system], writable=own)

    def within(path: Any, places: tuple[str, ...]) -> bool:
        plain = type(path) in (str, bytes) or isinstance(path, PurePath)
        return type(path) is int or (plain and as_prefix(path).startswith(places))

    def allows(event: str, arguments: tuple[Any, ...]) -> bool:
        if event == "open":
            path, _, flags = arguments
            if flags & WRITING or (type(path) is not int and isdir(path)):  # noqa: PTH112
                return within(path, own)  # an open folder is a way to name files unseen
            return within(path, open_to_all) or (within(path, system) and library_asks())
        if event in MAKES_CODE:  # code that names an installed file would be taken for a library's
            name = arguments[1] if event == "code.__new__" else arguments[0].co_filename
            return (type(name) is str and not name.startswith(INSTALLED)) or library_asks()
        if event in CHANGES:
            return all(within(path, own) for path in arguments[: CHANGES[event]])
        if event == "os.add_dll_directory":  # as many packages do on Windows, when imported
            return library_asks()
        if event.startswith(REACHES_OUTSIDE):
            return compiles and event in STARTS_A_PROGRAM and library_asks()
        # np.fromfunction(gc.get_objects, ()) is the answer's call, though NumPy makes it.
        return library_asks(event.partition(".")[2] if event.startswith(("gc.", "sys.")) else None)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in HARMLESS or (event == "object.__getattr__" and "frame" not in arguments[1]):
            return
        if event == "sys._getframe" and looking:
            return
        if not allows(event, arguments):
            raise Refused(f"An answer may not do this while it is graded: {event}")

    def no_handlers(*_: Any) -> None:
        raise Refused("An answer may not handle signals while it is graded")

    # A handler is given the checker's frames, and setting one raises no audit event.
    signal.signal = sys.modules["_signal"].signal = no_handlers  # type: ignore[attr-defined,assignment]
    sys.addaudithook(hook)


def as_prefix(path: Any) -> str:
    real = realpath(path)
    text = real.decode(errors="surrogateescape") if isinstance(real, bytes) else real
    return str(normcase(text).rstrip(SEPARATOR) + SEPARATOR)


looking: list[bool] = []  # while library_asks takes a frame, which is itself audited


def library_asks(function: str | None = None) -> bool:
    """Whether the nearest caller outside the standard library is installed code, or an import.

    Given a function's name, the direct caller must also call it by that name.
    """
    looking.append(True)
    try:
        frame: Any = _getframe(3)
    except ValueError:
        return False
    finally:
        looking.pop()
    if function and function not in frame.f_code.co_names:
        return False
    while frame is not None:
        code = frame.f_code
        if code is IMPORT or code.co_filename.startswith(PACKAGES):
            return True
        if not code.co_filename.startswith(STANDARD_LIBRARY):
            return False
        frame = frame.f_back
    return False


def landlock(readable: Sequence[str], writable: Sequence[str]) -> bool:
    """Returns whether the kernel took the rules. See linux/landlock.h for the numbers."""
    create_ruleset, add_rule, restrict_self, no_new_privileges = 444, 445, 446, 38
    execute, write, read, list_folder, truncate = 1, 2, 4, 8, 1 << 14
    libc = ctypes.CDLL(None)

    def call(*arguments: int | bytes | None) -> int:
        return int(libc.syscall(*(ctypes.c_long(a) if type(a) is int else a for a in arguments)))

    version = call(create_ruleset, None, 0, 1)
    if version < 1:
        return False
    handled = ((1 << (12 + min(version, 3))) - 1) & ~list_folder
    tcp, signals_and_sockets = 3 * (version >= 4), 3 * (version >= 6)
    ruleset = call(create_ruleset, struct.pack("3Q", handled, tcp, signals_and_sockets), 24, 0)
    for paths, rights in [(readable, execute | read), (writable, handled)]:
        for path in (path.rstrip("/") for path in paths):
            try:
                place = os.open(path, os.O_PATH)  # type: ignore[attr-defined,unused-ignore]
            except OSError:
                continue
            granted = rights if isdir(path) else rights & (execute | write | read | truncate)  # noqa: PTH112
            call(add_rule, ruleset, 1, struct.pack("=Qi", granted, place), 0)
            os.close(place)
    libc.prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    restricted = call(restrict_self, ruleset, 0) == 0
    os.close(ruleset)
    return restricted
