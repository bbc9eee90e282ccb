"""How the package speaks to its user: notes along the way, and mistakes that stop the work."""

import re
import sys

# What a terminal obeys (but for tabs and line ends), and what reorders the text around it.
# Joiners and direction marks are not here: they are part of ordinary Persian, Arabic and Hindi.
_CONTROLS = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


class UserError(Exception):
    """A mistake that the user can mend. The message says how, in one or two lines."""


def visible(text: str) -> str:
    """The text, safe to show: each control or bidi-override character becomes a code, <U+001B>."""
    return _CONTROLS.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


def note(message: str) -> None:
    """Print progress or a warning to stderr, which leaves stdout to the results."""
    # A notebook paints stderr red, as if it were an error.
    stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    if stream is not None:  # if it is closed, print would fall back on stdout
        print(visible(message), file=stream, flush=True)


def print_result(text: str) -> None:
    """Print to stdout: safely on a terminal, and letter for letter into a file or a pipe."""
    print(visible(text) if sys.stdout is not None and sys.stdout.isatty() else text, flush=True)
