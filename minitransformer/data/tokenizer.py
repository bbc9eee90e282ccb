"""Text to token ids and back, with one byte-pair vocabulary for both languages (section 5.1)."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain

import sentencepiece

from minitransformer.messages import UserError, note

# There is no padding id, since tokens are packed, and no start id, since the decoder starts
# from a zero vector.
UNKNOWN = 0
END = 1

BYTE_PIECES = 256
MAX_CROP_NOTES = 5
# sentencepiece skips training lines above 4,192 bytes; 1,000 characters always fit.
MAX_TRAINING_CHARACTERS = 1_000
# Above this many lines, the rarest characters (stray scripts) are spelled in bytes instead.
MAX_LINES_FOR_FULL_COVERAGE = 200_000

# Byte pieces can spell anything, including every character that some program takes for a line end.
_LINE_BREAKS_AND_CONTROLS = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


class Tokenizer:
    """A sentencepiece model. `model` is the content of its file."""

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

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """The ids of each line, without END."""
        if isinstance(lines, str):
            raise TypeError("encode takes a list of lines: write encode([line]).")
        return self._processor.encode(list(lines)) if len(lines) else []

    def decode(self, sentences: Sequence[Sequence[int]]) -> list[str]:
        """One line of text for each sentence. END is left out."""
        texts = (self._processor.decode([int(token) for token in ids]) for ids in sentences)
        return [_LINE_BREAKS_AND_CONTROLS.sub(" ", text).strip() for text in texts]

    def unseen_characters(self, lines: Iterable[str]) -> list[str]:
        """The characters that have no vocabulary entry, in order of appearance."""
        characters = dict.fromkeys(chain.from_iterable(lines))
        return [character for character in characters if not self._knows(character)]

    def _knows(self, text: str) -> bool:
        ids = self._processor.encode(text)
        return not any(token == UNKNOWN or self._processor.is_byte(token) for token in ids)

    def pieces(self, ids: Iterable[int]) -> list[str]:
        """The vocabulary entry of each id. "▁" marks the start of a word."""
        return [self._processor.id_to_piece(int(token)) for token in ids]


def train_tokenizer(lines: Iterable[str], vocab_size: int) -> Tokenizer:
    """Learn up to `vocab_size` pieces from all of `lines`. The same input gives the same bytes."""
    # Read first: sentencepiece turns an iterator's exceptions into RuntimeError.
    sample = [line[:MAX_TRAINING_CHARACTERS] for line in lines if line.strip()]
    if not any(character.isalnum() for line in sample for character in line):
        raise UserError("There is no text to learn a vocabulary from.")
    model = io.BytesIO()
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
        )
    except RuntimeError as error:
        needed = re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error))
        if needed is None:
            raise UserError(f"No vocabulary could be learned: {error}") from error
        raise UserError(
            f"vocab_size={vocab_size} is too small: the {BYTE_PIECES} bytes and this text's "
            f"characters alone need {needed[1]} pieces. Use --set vocab_size={needed[1]} or more."
        ) from None
    tokenizer = Tokenizer(model.getvalue())
    if tokenizer.size < vocab_size:
        note(f"The text has only {tokenizer.size:,} pieces to learn, not {vocab_size:,}.")
    return tokenizer


def encode_cropped(
    tokenizer: Tokenizer,
    lines: Sequence[str],
    max_length: int,
    *,
    what: str,
    first_line: int = 1,
) -> list[list[int]]:
    """Each line's ids and END, at most `max_length` in all. Notes call the lines `what`."""
    sentences = tokenizer.encode(lines)
    too_long = [
        (number, len(ids) + 1)
        for number, ids in enumerate(sentences, first_line)
        if len(ids) >= max_length
    ]
    for number, length in too_long[:MAX_CROP_NOTES]:
        note(f"Warning: {what}, line {number}: {length:,} tokens, cropped to {max_length:,}.")
    if len(too_long) > MAX_CROP_NOTES:
        note(f"Warning: {what}: {len(too_long) - MAX_CROP_NOTES:,} more lines were cropped.")
    return [[*ids[: max_length - 1], END] for ids in sentences]
