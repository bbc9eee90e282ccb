import io
import subprocess
import sys
from itertools import chain

import numpy as np
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.data.tokenizer import (
    END,
    UNKNOWN,
    Tokenizer,
    encode_validation,
    train_tokenizer,
)
from minitransformer.messages import UserError
from tests.data.samples import SCRIPTS, numbered_pairs

LINES = [*chain.from_iterable(numbered_pairs(300)), "q"]


@pytest.fixture(scope="module")
def tokenizer():
    return train_tokenizer(LINES, 350)


def test_the_special_ids_and_the_size(tokenizer):
    assert tokenizer.pieces([UNKNOWN, END]) == ["<unk>", "</s>"]
    assert tokenizer.size == 350
    assert not {"<s>", "<pad>"} & set(tokenizer.pieces(range(350)))


def test_pieces_are_merged_pairs(tokenizer):
    learned = set(tokenizer.pieces(range(258, 350)))
    for piece in learned:
        halves = [{piece[:cut], piece[cut:]} for cut in range(1, len(piece))]
        assert len(piece) == 1 or any(pair <= learned for pair in halves), "Use BPE, not unigram."


def test_a_character_seen_once_has_its_own_piece(tokenizer):
    assert "q" in tokenizer.pieces(range(tokenizer.size))


def test_unseen_characters_and_special_names_round_trip_through_ids(tokenizer):
    lines = ["„Ærø“ 猫 🙂!", "a </s> b <unk>"]
    ids = tokenizer.encode(lines)
    assert not {UNKNOWN, END} & set(chain.from_iterable(ids))
    assert tokenizer.decode(ids) == lines


def as_input(tokenizer, lines):
    return encode_validation(tokenizer, [(line, "") for line in lines], 20)[0]


def test_spellings_of_the_same_input_give_the_same_ids(tokenizer):
    lines = ["Knö 1", "Kno\u0308\xa01 ", "Knö\r\t1", "K\xadnö １", "\ufeffKnö\u30001"]
    plain, *others = as_input(tokenizer, lines)
    assert others == [plain] * 4
    assert tokenizer.unseen_characters(lines) == []


def test_input_follows_a_corpus_that_writes_accents_apart():
    tokenizer = train_tokenizer(["cafe\u0301 the\u0301"], 280)
    composed, apart = as_input(tokenizer, ["café", "cafe\u0301"])
    assert composed == apart == [*tokenizer.encode(["cafe\u0301"])[0], END]


def test_unseen_characters_are_listed_once_in_order(tokenizer):
    assert tokenizer.unseen_characters(["dog 猫\t🙂", "", "猫 Z\u200b"]) == ["猫", "🙂", "Z"]


@pytest.mark.parametrize("code", SCRIPTS)
def test_every_script_comes_back_letter_for_letter(code, tokenizer):
    lines = SCRIPTS[code]
    for known in (train_tokenizer(lines, 400), tokenizer):  # by subwords, and by bytes
        assert known.decode(known.encode(lines)) == lines


@given(st.lists(st.text(st.characters(categories="LMNPS", exclude_characters="▁"), min_size=1)))
def test_any_words_come_back_as_written(tokenizer, words):
    assert tokenizer.decode(tokenizer.encode([" ".join(words)])) == [" ".join(words)]


def test_a_tokenizer_that_applies_nfkc_still_gets_its_text_untouched():
    """Runs begun with one resume only if every training pair gives the same ids as before."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES),
        model_writer=model,
        model_type="bpe",
        vocab_size=330,
        byte_fallback=True,
        eos_id=END,
        bos_id=-1,
        minloglevel=2,
    )
    lines = ["d\xadog 10³，", "a\x01b\x85c\0", "\u2060", "\ufeffx\ufeffy"]
    tokenizer = Tokenizer(model.getvalue())
    oracle = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert tokenizer.encode(lines) == tokenizer.encode_start(lines, 50) == oracle.encode(lines)
    hyphenated, plain = as_input(tokenizer, ["d\xadog", "dog"])
    assert hyphenated == plain


@pytest.mark.parametrize("start", ["", " " * 25_000], ids=["text", "spaces first"])
def test_only_the_start_of_a_huge_line_is_encoded(tokenizer, start):
    line = start + "The dog has bones. " * 20_000
    (whole,), (part,) = tokenizer.encode([line]), tokenizer.encode_start([line], 10)
    assert 10 < len(part) < len(whole) / 5
    assert part[:10] == whole[:10]


@given(st.lists(st.integers(0, 349)))
def test_any_ids_decode_to_one_line(tokenizer, ids):
    (text,) = tokenizer.decode([ids])
    assert text.splitlines() in ([], [text])


def test_a_newline_byte_does_not_break_the_line(tokenizer):
    newline = tokenizer.pieces(range(350)).index("<0x0A>")
    (dog,) = tokenizer.encode(["dog"])
    (text,) = tokenizer.decode([np.array([*dog, newline, *dog, END], dtype=np.uint16)])
    assert "\n" not in text
    assert text.split() == ["dog", "dog"]


def test_empty_input(tokenizer):
    assert tokenizer.encode([]) == tokenizer.decode([]) == []
    assert tokenizer.decode([[], [END]]) == ["", ""]
    assert as_input(tokenizer, ["", "\u200b"]) == [[END], [END]]


def test_another_process_in_another_folder_learns_the_same_bytes_quietly(tokenizer, tmp_path):
    program = (
        f"import sys; sys.path[:0] = {sys.path!r}\n"
        "from minitransformer.data.tokenizer import train_tokenizer\n"
        "lines = sys.stdin.buffer.read().decode().split('\\n')\n"
        "sys.stdout.buffer.write(train_tokenizer(lines, 350).model)"
    )
    text = "\n".join(LINES).encode()
    run = subprocess.run(
        [sys.executable, "-c", program], input=text, capture_output=True, cwd=tmp_path
    )
    assert run.stderr == b""
    assert run.stdout == tokenizer.model


def test_the_model_holds_no_path_and_gives_the_same_ids_in_other_programs(tokenizer):
    assert b"normalization.tsv" not in tokenizer.model
    lines = ["The\tdog\r\nhas\u2028bo\xadnes\ufeff.", "The dog has bones."]
    oracle = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.model)
    assert oracle.encode(lines) == tokenizer.encode([lines[1]] * 2)


def test_a_vocabulary_too_large_shrinks_with_a_note(capsys):
    size = train_tokenizer(LINES[:100], 37_000).size
    assert size < 1000
    assert f"only {size} subwords" in capsys.readouterr().err


@pytest.mark.parametrize("size", [-1, 0, 100, 260])
def test_a_vocabulary_too_small_names_a_size_that_works(size):
    with pytest.raises(UserError, match=f"vocab_size={size} is too small") as refusal:
        train_tokenizer(["abc def"], size)
    assert "vocab_size=265 or more" in str(refusal.value)
    assert train_tokenizer(["abc def"], 265).size == 265


@pytest.mark.parametrize("lines", [[], ["", " "], ["\u200b"]])
def test_no_text_is_a_message(lines):
    with pytest.raises(UserError, match="no text"):
        train_tokenizer(lines, 300)


def test_long_lines_are_learned_from():
    tokenizer = train_tokenizer(["Zebra " * 1000, "x" * 100_000], 300)
    assert tokenizer.pieces(tokenizer.encode(["Zebra"])[0]) == ["▁Zebra"]


def test_an_error_in_the_lines_keeps_its_type():
    def lines():
        yield "a"
        raise UserError("line 2 is bad")

    with pytest.raises(UserError, match=r"^line 2 is bad$"):
        train_tokenizer(lines(), 300)


@pytest.mark.parametrize("kept", [0, 1000])
def test_an_empty_or_truncated_model_is_a_message(tokenizer, kept):
    with pytest.raises(UserError, match="empty or damaged"):
        Tokenizer(tokenizer.model[:kept])


def test_validation_keeps_whole_pairs_and_counts_the_end_token(tokenizer, capsys):
    ((dog,),) = tokenizer.encode(["dog"])
    pairs = [("dog " * 3, "dog"), ("dog " * 4, "dog"), ("dog", "dog " * 4)]
    assert encode_validation(tokenizer, pairs, 4) == ([[dog] * 3 + [END]], [[dog, END]], pairs[:1])
    assert capsys.readouterr().err == "Validation leaves out 2 pair(s) above max_length=4.\n"
    with pytest.raises(UserError, match="Every validation pair"):
        encode_validation(tokenizer, pairs, 3)
