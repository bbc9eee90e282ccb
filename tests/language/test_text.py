"""From a file to tokens and windows, and back."""

import gzip

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import minitransformer as mt
from minitransformer import UserError
from minitransformer.language import text as reading
from minitransformer.language.splitting import split_text
from minitransformer.language.text import prepare_text, read_text
from minitransformer.language.vocabulary import TextTokenizer
from minitransformer.language.windows import Windows
from tests.toys import TEXT_RUN, VERSES

TOKENIZER = TextTokenizer.learn(VERSES + "<unk> </s> <0x41>\n" * 50, 360)


@given(st.text() | st.text(" \n\t\rone▁▅\0\ufffd\ufeff²é😀"))
@example("  two  spaces \n\n\tand <unk> </s> <0x41> a ▁ mark ")
@example("x" * 2500 + " one" * 600)
def test_any_text_comes_back_as_written(text):
    ids = TOKENIZER.encode_text(text)
    assert TOKENIZER.decode_text(ids) == text
    assert ids.min(initial=2) > 1  # neither <unk> nor </s>


def test_a_frequent_word_is_one_token_wherever_a_long_line_is_cut():
    assert len(TOKENIZER.encode_text(" three" * 1000)) == 1000


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("bom.txt", VERSES.encode("utf-8-sig"), "utf-8"),
        ("windows.txt", VERSES.replace("\n", "\r\n").encode("cp1252"), "cp1252"),
        ("mac.txt", VERSES.replace("\n", "\r").encode(), "utf-8-sig"),
        ("wide.txt", VERSES.encode("utf-16"), "utf-16"),
        ("packed.txt.gz", gzip.compress(VERSES.encode()), "utf-8-sig"),
    ],
    ids=["bom", "windows", "mac", "wide", "packed"],
)
def test_a_file_as_people_save_it(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert read_text(tmp_path / name, encoding) == VERSES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSES.encode("cp1252"), "not utf-8.*--encoding"),
        (VERSES.encode("ascii", "ignore").decode().encode("utf-16-le"), "NUL"),
        (b"", "has 0 characters"),
        (b" \n" * 900, "no text"),
        (b"a" * 50_001, "limit of 50,000"),
    ],
    ids=["cp1252", "utf-16", "empty", "blank", "huge"],
)
def test_a_file_that_is_refused(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_CHARACTERS", 50_000)
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=message):
        prepare_text(tmp_path / "file", "utf-8-sig", 300)


def prose(count, words="owl fox elm ash moss fern rain dusk hill lake", end="\n", seed=0):
    draws = np.random.default_rng(seed).choice(words.split(), (count, 12))
    return "".join(" ".join(line).capitalize() + "." + end for line in draws)


@pytest.mark.parametrize(
    "text", [VERSES, "ab" * 500, "\n" * 1000, prose(19), prose(900, end=" ")], ids=len
)
def test_the_splits_are_the_whole_text_once(text):
    train, val, test = split_text(text)
    assert sorted(train + val + test) == sorted(text)
    assert min(len(val), len(test)) >= 0.024 * len(text) and len(train) >= 0.6 * len(text)


@pytest.mark.parametrize("end", ["\n", " "])
def test_the_held_out_text_is_like_the_training_text(end):
    text = prose(1800, end=end) + prose(200, "FEE TERMS COPY LICENCE", end)
    licence = [part.count("icence") / len(part) for part in split_text(text.lower())]
    assert np.allclose(licence, licence[0], rtol=0.5)


@pytest.mark.parametrize("end", ["\n", " "])
def test_no_copy_of_the_held_out_text_is_trained_on(end, tmp_path):
    once = prose(400, end=end)
    (tmp_path / "file").write_text(
        once + once.upper() + once.replace(" o", ", o"), encoding="utf-8"
    )
    data = prepare_text(tmp_path / "file", "utf-8", 330)
    train = data.tokenizer.decode_text(data.tokens).lower().replace(",", "")
    held_out = (data.val + data.test).lower().split("." + end)[:-1]
    assert len(held_out) == 40 and not any(sentence in train for sentence in held_out)
    assert train.count(".") == 3 * 360 and data.copies >= 2 * len(data.val + data.test)


def test_nothing_is_learned_from_the_held_out_text(tmp_path):
    lines = prose(300).splitlines(keepends=True)
    held_out = split_text("".join(lines)).test
    text = "".join(line.replace("ash", "Zed") if line in held_out else line for line in lines)
    (tmp_path / "file").write_text(text, encoding="utf-8")
    data = prepare_text(tmp_path / "file", "utf-8", 330)
    assert data.test.count("Zed") > 5
    assert not any(b"Ze" in spelling for spelling in data.tokenizer.spellings)
    assert "Z" not in data.tokenizer.decode_text(data.tokens)


def test_the_score_leaves_out_what_the_first_model_was_trained_on(tmp_path, no_curves):
    def test_name(text, name, **options):
        (path := tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
        run = mt.train(text=path, out=tmp_path / name, steps=1, device="cpu", **options)
        return run.scores.name.partition(", ")[2]

    assert test_name(prose(100), "first", settings=TEXT_RUN) == "test split"
    tuned = {"init": tmp_path / "first", "settings": {"threads": 1, "batch_tokens": 64}}
    assert "without the" in test_name(prose(100) + prose(300, seed=1), "more", **tuned)
    assert "mostly in the training text" in test_name(prose(70), "part", **tuned)


@given(st.integers(1, 200), st.integers(2, 20), st.integers(1, 100))
def test_an_epoch_repeats_no_token_and_any_step_is_found_directly(count, length, budget):
    windows = Windows(np.arange(count), length, budget, seed=1)
    steps = range(1, 2 * windows.per_epoch + 1)
    batches = [np.array(windows.at(step).targets) for step in steps]
    assert len({batch.shape for batch in batches}) == 1  # so one CUDA graph serves them all
    assert all(
        (np.diff(batch) == 1).all() and batch.size <= max(budget, length) for batch in batches
    )
    seen = np.concatenate(batches[: windows.per_epoch], axis=None)
    assert len(set(seen)) == len(seen) > count - 2 * length - budget
    assert (
        Windows(np.arange(count), length, budget, 1).at(steps[-1]).targets == batches[-1].tolist()
    )


def test_each_epoch_cuts_at_other_places():
    windows = Windows(np.arange(100), 10, 1000, seed=0)
    assert len({windows.at(step).targets[0][0] % 10 for step in range(1, 30)}) > 5
