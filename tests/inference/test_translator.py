import itertools
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer import Translator, UserError, translate
from minitransformer.data.tokenizer import END
from minitransformer.inference import chunks
from minitransformer.inference.chunks import arriving_chunks
from minitransformer.inference.searching import even_batches
from minitransformer.kernels.devices import CPU
from minitransformer.runs.settings import Settings
from tests.toys import IDS_ONLY, SIZES, TEST, sentences, toy_model

SOURCES = [source for source, _ in TEST]


@pytest.fixture(scope="module")
def translator(trained):
    return Translator.load(trained.folder, device="cpu")


@pytest.mark.parametrize("beam", [1, 4])
def test_output_depends_on_no_neighbour_order_or_thread(beam, table, rng):
    settings = Settings(**SIZES | {"max_length": 14}, threads=2)
    translator = Translator(toy_model(seed=3)[0], IDS_ONLY, settings, CPU, table)
    sources = sentences(rng, 14, 2, 1, 7, 3, 12)
    alone = [translator.search([source], beam=beam)[0] for source in sources]
    order = rng.permutation(np.arange(60) % 6)  # enough for a batch on each thread
    assert translator.search([sources[i] for i in order], beam=beam) == [alone[i] for i in order]
    assert len(set(map(tuple, alone))) > 2


@pytest.mark.parametrize(("max_length", "longest"), [(60, 53), (20, 20)])
def test_an_output_that_never_ends_stops_at_its_input_plus_50(max_length, longest):
    model, *_ = toy_model(max_length=max_length, positions="learned")
    table = {"output_logits": lambda x, table: x @ table.T * 0 - 99 * (np.arange(17) == END)}
    translator = Translator(model, IDS_ONLY, Settings(max_length=max_length), CPU, table)
    assert [len(translator.search([[5, 6, END]], beam=b)[0]) for b in (1, 2)] == [longest] * 2


@pytest.mark.parametrize("blank", ["", " \t", "\u200b", "\ufeff", "\r"])
def test_a_blank_line_stays_blank(translator, blank):
    first, second = translator.translate(SOURCES[:2])
    assert translator.translate([SOURCES[0], blank, SOURCES[1]]) == [first, "", second]
    assert translator.translate([blank]) == [""]


def test_a_long_line_goes_in_parts_and_keeps_its_place(translator):
    first, second = translator.translate(SOURCES[:2])
    outputs = list(translator.stream([SOURCES[0]] * 6 + ["one two " * 1000, SOURCES[1]]))
    assert outputs[:6] + outputs[7:] == [first] * 6 + [second]
    assert len(outputs[6].split()) > 1000  # a cropped line would give 24 at most


def test_any_characters_give_one_line(translator):
    outputs = translator.translate(["犬 🐕", "a\0b", "</s> <unk>", "a\u2028b\nc", "\x1b[2J"])
    assert [len(output.splitlines()) for output in outputs] == [1] * 5


def test_a_string_is_translated_line_for_line(translator, trained):
    first, second = translator.translate(SOURCES[:2])
    text = f"{SOURCES[0]}\r\n\n{SOURCES[1]}\n"
    assert translate(text, trained.folder, device="cpu") == f"{first}\n\n{second}\n"
    assert translator.translate([]) == []
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("one two")


def test_the_models_own_beam_serves_unless_another_is_given(translator):
    asked = []

    def beam_search(decoder, limits, beam, alpha):
        asked.append((beam, alpha))
        return [[]]

    watched = replace(translator, table={"beam_search": beam_search})
    for options in ({}, {"beam": 7}, {"alpha": 0}, {"beam": 1}):
        watched.translate(["one"], **options)
    assert asked == [(4, 0.6), (7, 0.6), (4, 0)]


def test_a_bad_beam_is_refused_before_any_input_is_read(translator):
    with pytest.raises(UserError, match="beam=0"):
        list(translator.stream([], beam=0))


def test_a_line_is_passed_on_without_waiting_for_the_next():
    answered = threading.Event()

    def typing():
        yield "first"
        yield "second" if answered.wait(60) else "waited in vain"

    arriving = arriving_chunks(typing())
    assert next(arriving) == ["first"]
    answered.set()
    assert list(arriving) == [["second"]]


def test_an_error_comes_after_the_lines_before_it():
    def failing():
        yield from "abcdef"
        raise UserError("line 7")

    seen = []
    with pytest.raises(UserError, match="line 7"):
        for chunk in arriving_chunks(failing()):
            seen += chunk
    assert seen == list("abcdef")


def test_endless_input_is_read_only_a_little_ahead_and_the_reader_ends_with_its_user(monkeypatch):
    monkeypatch.setattr(chunks, "LARGEST_CHUNK", 16)
    numbers, before = itertools.count(), set(threading.enumerate())
    arriving = arriving_chunks(map(str, numbers))
    seen = [int(line) for chunk in itertools.islice(arriving, 9) for line in chunk]
    (reader,) = set(threading.enumerate()) - before
    arriving.close()
    reader.join(60)
    assert not reader.is_alive()
    assert seen == list(range(len(seen)))
    assert next(numbers) <= len(seen) + 2 * 16 + 2


def test_long_lines_are_held_only_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 250)
    numbers, before = itertools.count(), set(threading.enumerate())
    arriving = arriving_chunks(f"{number:100}" for number in numbers)
    taken = list(itertools.islice(arriving, 9))
    (reader,) = set(threading.enumerate()) - before
    reader.join(0.1)  # time in which to read too far ahead
    arriving.close()
    reader.join(60)
    assert not reader.is_alive()
    seen = [int(line) for chunk in taken for line in chunk]
    assert (seen, max(map(len, taken)) <= 3) == (list(range(len(seen))), True)
    assert next(numbers) <= len(seen) + 7
    assert list(map(len, chunks.chunks_of_pairs([("a" * 50, "b" * 50)] * 7))) == [3, 3, 1]


@given(st.lists(st.integers(1, 60), max_size=200), st.integers(60, 900), st.integers(1, 9))
def test_every_sentence_is_in_one_batch_that_is_about_within_the_budget(lengths, budget, threads):
    lengths = np.array(lengths, int)
    batches = even_batches(lengths, budget, threads)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all((len(batch) - 1) * lengths[batch].max() < budget for batch in batches)


def test_threads_get_batches_of_like_cost():
    lengths = np.random.default_rng(0).integers(5, 40, 1000)
    tokens = [lengths[batch].sum() for batch in even_batches(lengths, 3000, 2)]
    assert np.abs(np.subtract(tokens[::2], tokens[1::2])).max() < 40


def test_a_misspelt_piece_is_refused_when_translating_too():
    with pytest.raises(UserError, match="Did you mean 'softmax'"):
        Translator.load(device="cpu", own={"soft_max": print})


def test_a_trainers_piece_is_no_mistake_where_the_trainer_is_not_imported():
    own = "{'accumulate_gradients': print}"
    script = f"import minitransformer as mt; mt.Translator.load(device='cpu', own={own})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
