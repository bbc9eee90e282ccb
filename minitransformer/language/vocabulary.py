"""Subwords that lose nothing: decoding gives back every space, tab and newline."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from minitransformer.data.tokenizer import END, UNKNOWN, Tokenizer, train_tokenizer
from minitransformer.messages import UserError

SPACE_MARK = "\u2581"  # how sentencepiece writes a space, so a real one is spelled in bytes
# A newline or that mark alone, or up to 1,000 characters that end with a word if they can.
CHUNK = re.compile(
    r"[\n\u2581]|[^\n\u2581]{1,1000}(?![^ \n\u2581])|[^\n\u2581]{1,1000}",
)
CHUNKS_AT_ONCE = 10_000
VOCABULARY_CHARACTERS = 10_000_000  # of a longer text, an even sample is enough to learn from


class TextTokenizer(Tokenizer):
    """A Tokenizer for running text, which has no end token."""

    suppressed = (UNKNOWN, END)  # no text has them
    stops: Sequence[int] = ()  # tokens that end a text
    adds_start = True  # the model reads START before a prompt

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Any:
        """A stored tokenizer as one for running text, which a published one is already."""
        return tokenizer if hasattr(tokenizer, "encode_text") else cls(tokenizer.model)

    @classmethod
    def learn(cls, text: str, vocab_size: int) -> "TextTokenizer":
        chunks = (found[0] for found in CHUNK.finditer(text) if found[0] not in ("\n", SPACE_MARK))
        sample = islice(chunks, 0, None, 1 + len(text) // VOCABULARY_CHARACTERS)
        return cls(train_tokenizer(sample, vocab_size, keep_layout=True).model)

    def encode_text(self, text: str) -> np.ndarray:
        """The ids of a text of any length. -> (N,)"""
        try:
            text.encode()
        except UnicodeEncodeError:
            raise UserError("The text is not valid Unicode. Is your terminal in UTF-8?") from None
        mark = [self._processor.piece_to_id(f"<0x{byte:02X}>") for byte in SPACE_MARK.encode()]
        chunks, arrays = (found[0] for found in CHUNK.finditer(text)), [np.zeros(0, np.int32)]
        while some := list(islice(chunks, CHUNKS_AT_ONCE)):
            encoded = zip(some, self._processor.encode(some, num_threads=1), strict=True)
            lists = (mark if chunk == SPACE_MARK else ids for chunk, ids in encoded)
            arrays.append(np.fromiter(chain.from_iterable(lists), np.int32))
        return np.concatenate(arrays)

    def decode_text(self, ids: Iterable[int]) -> str:
        """Bytes that spell no character, which only a model would write, become U+FFFD."""
        return b"".join(self.spellings[token] for token in ids).decode(errors="replace")

    def stream_text(self, ids: Iterable[int], context: Sequence[int]) -> Iterator[str]:
        """The text of ids as they arrive. One character may take several tokens."""
        return codecs.iterdecode((self.spellings[token] for token in ids), "utf-8", "replace")

    @cached_property
    def spellings(self) -> list[bytes]:
        """The UTF-8 bytes that each id stands for."""
        spellings = [
            bytes.fromhex(entry[3:5])
            if self._processor.is_byte(token)
            else entry.replace(SPACE_MARK, " ").encode()
            for token, entry in enumerate(self.pieces(range(self.size)))
        ]
        spellings[UNKNOWN] = spellings[END] = b""
        return spellings
