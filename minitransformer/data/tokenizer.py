"""Text to token ids and back, with one byte-pair vocabulary for both languages (section 5.1)."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import sentencepiece

from minitransformer.messages import UserError, note

# There is no padding id, since tokens are packed, and no start id, since the decoder starts
# from a zero vector.
UNKNOWN = 0
END = 1

BYTE_PIECES = 256
# sentencepiece skips training lines above 4,192 bytes; 1,000 characters always fit.
MAX_TRAINING_CHARACTERS = 1_000
# Above this many lines, the rarest characters (stray scripts) are spelled in bytes instead.
MAX_LINES_FOR_FULL_COVERAGE = 200_000

# A subword has at most 16 characters. Twice that leaves the tokens that count far from a cut.
CHARACTERS_PER_TOKEN = 32
ALWAYS_ENCODED_CHARACTERS = 20_000

# Bytes can spell anything, including every character that some program takes for a line end.
_LINE_BREAKS_AND_CONTROLS = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")
# sentencepiece's default, NFKC, turns 10³ into 103 and Chinese commas into ASCII ones. These
# rules only remove layout, so that a target comes back as it was written.
_NORMALIZATION_RULES = Path(__file__).with_name("normalization.tsv")
# The model records that file's path. Appended to it, this protobuf field sets the path to "".
_NO_RULES_PATH = b"\x1a\x02\x32\x00"
# For a language model, which has to predict spaces too.
_AS_WRITTEN = {
    "normalization_rule_name": "identity",
    "add_dummy_prefix": False,
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
}
_SOFT_HYPHEN = "\xad"  # only marks where a word may break at the end of a line
_INVISIBLE = re.compile(r"[\s\x00-\x1f\xad\ufeff\u200b-\u200f\u202a-\u202e\u2060-\u2069]*")


def _huge_above(tokens: int) -> int:
    return max(tokens * CHARACTERS_PER_TOKEN, ALWAYS_ENCODED_CHARACTERS)


class Tokenizer:
    """A sentencepiece model. `model` is the content of its file."""

    suppressed: Sequence[int] = ()  # tokens that no output may have

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor()
        try:
            self._processor.load_from_serialized_proto(model)
        except RuntimeError:
            raise UserError(
                "The tokenizer model is empty or damaged; restore tokenizer.model from a copy."
            ) from None
        if (self._processor.unk_id(), self._processor.eos_id()) != (UNKNOWN, END):
            raise UserError(
                "This tokenizer model was not made by minitransformer: "
                f"<unk> must have id {UNKNOWN} and </s> id {END}."
            )
        self.size: int = self._processor.get_piece_size()
        # Models of version 0.1 apply NFKC themselves, and must get their text as they always did.
        self._applies_nfkc = self._processor.encode("²") == self._processor.encode("2")

    @property
    def source(self) -> "Tokenizer":
        """What encodes the sources. A published model may spell them in another way."""
        return self

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """The ids of each line, without END."""
        if isinstance(lines, str):
            raise TypeError("encode takes a list of lines: write encode([line]).")
        if not self._applies_nfkc:
            lines = ["" if _INVISIBLE.fullmatch(line) else line for line in lines]
        return self._encode(list(lines)) if len(lines) else []

    def _encode(self, lines: list[str]) -> list[list[int]]:
        return self._processor.encode(lines)

    def _decode(self, ids: list[int]) -> str:
        return self._processor.decode(ids)

    def encode_start(self, lines: Iterable[str], tokens: int) -> list[list[int]]:
        """As `encode`, but a huge line's ids stop somewhere past `tokens`, to bound the memory."""
        limit = _huge_above(tokens)
        return self.encode([self._start(line, limit, tokens) for line in lines])

    def _start(self, line: str, end: int, tokens: int) -> str:
        # Spaces give no tokens, so a start that is mostly spaces has to be longer.
        while end < len(line) and len(self.encode([line[:end]])[0]) < 2 * tokens:
            end *= 4
        return line[:end]

    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        """One line of text for each sentence. END is left out."""
        texts = (self._decode([int(token) for token in ids]) for ids in sentences)
        return [_LINE_BREAKS_AND_CONTROLS.sub(" ", text).strip() for text in texts]

    def respell(self, line: str) -> str:
        """A line to translate, with what the vocabulary lacks in a form that it has, if any.

        Unicode can write "é" as one character or two, and "?" and the space in several widths.
        """
        line = line.replace(_SOFT_HYPHEN, "")
        if self._applies_nfkc or line.isascii() or self._knows(line):
            return line
        return " ".join(map(self._respell_word, line.split(" ")))

    def _respell_word(self, word: str) -> str:
        forms = [word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)]
        plainer = (c if self._knows(c) else unicodedata.normalize("NFKC", c) for c in forms[1])
        forms.append("".join(plainer))
        return min(forms, key=lambda form: sum(not self._knows(c) for c in form))

    def unseen_characters(self, lines: Iterable[str]) -> list[str]:
        """The characters that have no vocabulary entry in any form, in order of appearance."""
        if self._applies_nfkc:
            lines = (unicodedata.normalize("NFKC", line) for line in lines)
        characters = dict.fromkeys(chain.from_iterable(map(self.respell, lines)))
        return [c for c in characters if not self._knows(c) and not _INVISIBLE.fullmatch(c)]

    def _knows(self, text: str) -> bool:
        return self._characters.issuperset(text)

    @cached_property
    def _characters(self) -> set[str]:
        return {" ", *(entry for entry in self.pieces(range(self.size)) if len(entry) == 1)}

    def pieces(self, ids: Iterable[int]) -> list[str]:
        """The vocabulary entry of each id. "▁" marks the start of a word."""
        return [self._processor.id_to_piece(int(token)) for token in ids]


def train_tokenizer(
    lines: Iterable[str], vocab_size: int, *, keep_layout: bool = False
) -> Tokenizer:
    """Learn up to `vocab_size` subwords from `lines`. The same input gives the same bytes."""
    # Read first: sentencepiece turns an iterator's exceptions into RuntimeError.
    sample = [line[:MAX_TRAINING_CHARACTERS] for line in lines if line.strip()]
    if not any(character.isalnum() for line in sample for character in line):
        raise UserError("There is no text to learn a vocabulary from.")
    model, rules = io.BytesIO(), str(_NORMALIZATION_RULES)
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sample),
            model_writer=model,
            model_type="bpe",
            # The lower bound makes a tiny size fail with the message that names the least size.
            vocab_size=max(vocab_size, BYTE_PIECES + 2),
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=1.0 if len(sample) <= MAX_LINES_FOR_FULL_COVERAGE else 0.99995,
            unk_id=UNKNOWN,
            eos_id=END,
            bos_id=-1,
            pad_id=-1,
            num_threads=2,  # Written into the model, so it must not follow the machine.
            minloglevel=2,
            **(_AS_WRITTEN if keep_layout else {"normalization_rule_tsv": rules}),
        )
    except RuntimeError as error:
        needed = re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error))
        if needed is None:
            raise UserError(f"No vocabulary could be learned: {error}") from error
        raise UserError(
            f"vocab_size={vocab_size} is too small: the {BYTE_PIECES} bytes and this text's "
            f"characters alone need {needed[1]} ids. Use --set vocab_size={needed[1]} or more."
        ) from None
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue() + _NO_RULES_PATH)
    tokenizer = Tokenizer(processor.serialized_model_proto())
    if tokenizer.size < vocab_size:
        note(f"The text has only {tokenizer.size:,} subwords to learn, not {vocab_size:,}.")
    return tokenizer


def encode_validation(
    tokenizer: Tokenizer, pairs: Sequence[tuple[str, str]], max_length: int
) -> tuple[list[list[int]], list[list[int]], list[tuple[str, str]]]:
    """The sources' and targets' ids, with END, and the pairs themselves, of those that fit."""
    sources, targets = (
        side.encode_start(map(tokenizer.respell, lines), max_length)
        for side, lines in zip((tokenizer.source, tokenizer), zip(*pairs, strict=True), strict=True)
    )
    fit = [i for i in range(len(pairs)) if max(len(sources[i]), len(targets[i])) < max_length]
    if not fit:
        raise UserError(f"Every validation pair is above max_length={max_length:,}. Raise it.")
    if long := len(pairs) - len(fit):
        note(f"Validation leaves out {long:,} pair(s) above max_length={max_length:,}.")
    return (
        [[*sources[i], END] for i in fit],
        [[*targets[i], END] for i in fit],
        [pairs[i] for i in fit],
    )
