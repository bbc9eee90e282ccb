"""A plain text file as training tokens, with its end held out for validation and test."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from minitransformer.data.text import open_bytes
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.language.vocabulary import TextTokenizer
from minitransformer.messages import UserError

FEWEST_CHARACTERS, MOST_CHARACTERS = 1000, 200_000_000  # the text is held in memory
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 100_000  # characters, for validation and again for test
CHECKED_FOR_NUL = 1000


@dataclass(frozen=True)
class PreparedText:
    tokenizer: TextTokenizer
    tokens: np.ndarray  # (N,) of the training text
    val: str
    test: str
    fingerprint: str


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """A plain or .gz file. Every kind of line end becomes a newline; nothing else changes."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name one text file.")
    try:
        with open_bytes(path) as stream:
            text = io.TextIOWrapper(stream, encoding).read(MOST_CHARACTERS + 1)
    except LookupError:
        raise UserError(
            f"Unknown text encoding {encoding!r}; try utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError:
        raise UserError(
            f"{path}: the text is not {encoding.removesuffix('-sig')}. Save it as UTF-8, or name "
            "its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    if text.count("\0", 0, CHECKED_FOR_NUL) * 20 > min(len(text), CHECKED_FOR_NUL):
        raise UserError(
            f"{path} has NUL characters, so it is a binary file or UTF-16. "
            "Save it as UTF-8 text, or add --encoding utf-16-le (or utf-16-be)."
        )
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"{path} is over the limit of {MOST_CHARACTERS:,} characters. Use a part.")
    return text.lstrip("\ufeff")


def split_text(text: str) -> tuple[str, str, str]:
    """Training, validation and test text, in the order of the file."""
    size = min(MOST_HELD_OUT, int(len(text) * HELD_OUT_SHARE))

    def cut(place: int) -> int:
        """At the start of a line, if one is near."""
        return text.find("\n", place, place + size // 2) + 1 or place

    first, second = cut(len(text) - 2 * size), cut(len(text) - size)
    return text[:first], text[first:second], text[second:]


def prepare_text(
    path: Path, encoding: str, vocab_size: int, tokenizer: Tokenizer | None = None
) -> PreparedText:
    """Without a tokenizer, one is learned from the training text alone."""
    text = read_text(path, encoding)
    if len(text) < FEWEST_CHARACTERS:
        raise UserError(
            f"{path} has {len(text):,} characters. A language model needs at least "
            f"{FEWEST_CHARACTERS:,}, and a million or more to write anything readable."
        )
    train, val, test = split_text(text)
    ours = TextTokenizer(tokenizer.model) if tokenizer else TextTokenizer.learn(train, vocab_size)
    fingerprint = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return PreparedText(ours, ours.encode_text(train), val, test, fingerprint)
