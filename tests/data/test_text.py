import gzip
import io
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.data.text import MAX_LINE_CHARACTERS, read_lines, read_parallel, stream_lines
from minitransformer.messages import UserError
from tests.data.samples import real_folder


def lines(content, encoding="utf-8-sig"):
    return list(stream_lines(io.BytesIO(content), "input", encoding))


@pytest.fixture
def parallel(tmp_path):
    def read(source, target):
        (tmp_path / "a.en").write_bytes(source)
        (tmp_path / "a.de").write_bytes(target)
        return list(read_parallel(tmp_path / "a.en", tmp_path / "a.de", "utf-8-sig"))

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\rb\nc\n", ["a\rb", "c"]),
        ("a\rb\n\nc\n", ["a\rb", "", "c"]),
        ("a\u2028b\x85c\x0cd\n", ["a\u2028b\x85c\x0cd"]),
        ("\ufeffa\n\ufeffb\n", ["a", "b"]),
        ("a\r\n\r\nb\r\r\n", ["a", "", "b"]),
        ("a\nb", ["a", "b"]),
        ("one stray\0 NUL\n", ["one stray\0 NUL"]),
        ("", []),
    ],
)
def test_only_lf_ends_a_line(text, expected):
    assert lines(text.encode()) == expected


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"))),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_lines_survive_any_unicode_encoding(written, encoding, end):
    assert lines("".join(line + end for line in written).encode(encoding), encoding) == written


def test_a_legacy_encoding_can_be_named():
    assert lines("„Süß“ €\n".encode("cp1252"), "cp1252") == ["„Süß“ €"]


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"ok\n" * 9000 + b"S\xfc\xdf\n", "utf-8-sig", "input, line 9001: .*--encoding cp1252"),
        (b"ok\ncut \xc3", "utf-8-sig", "input, line 2: the text is not utf-8"),
        ("a\n".encode("utf-16"), "utf-8-sig", "line 1: .*--encoding utf-16"),
        ("ab\n".encode("utf-16-le"), "utf-8-sig", "line 1: NUL.*utf-16-le"),
        (b"a\rb\rc\r", "utf-8-sig", "input: its lines end in CR alone"),
        (b"a\r" * MAX_LINE_CHARACTERS, "utf-8-sig", "CR alone"),
        (b"a\rb\rc\n", "utf-8-sig", "CR alone"),
        (b"a\rb\rc\r\n\n", "utf-8-sig", "CR alone"),
        (b"abc\n", "utf-16", "not utf-16"),
        (b"a\n", "klingon", "Unknown text encoding 'klingon'"),
        (b"a\n", "hex", "Unknown text encoding 'hex'"),
    ],
    ids=range(11),
)
def test_unreadable_text_is_refused_with_its_cause(content, encoding, message):
    with pytest.raises(UserError, match=message):
        lines(content, encoding)


def test_the_line_limit_is_exact_and_applied_before_the_rest_is_read():
    longest = b"x" * MAX_LINE_CHARACTERS
    assert len(lines(longest + b"\r\nb\n")) == 2
    with pytest.raises(UserError, match="line 1: longer"):
        lines(longest + b"x\n")
    stream = io.BytesIO(b"a\n" * 20 + longest * 10)
    with pytest.raises(UserError, match="line 21: longer than the limit of 1,000,000"):
        list(stream_lines(stream, "input"))
    assert stream.tell() < 2 * MAX_LINE_CHARACTERS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_line_is_given_while_the_pipe_is_still_open(encoding):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream, ThreadPoolExecutor() as pool:
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            pipe.write("a\n".encode(encoding))
            arriving = stream_lines(stream, "stdin", encoding)
            assert pool.submit(next, arriving).result(timeout=5) == "a"
        assert list(arriving) == []
        assert not stream.closed


def test_stray_crs_on_different_lines_do_not_shift_pairs(parallel):
    assert parallel(b"a\rb\nc\n", b"x\ny\rz\n") == [("a\rb", "x"), ("c", "y\rz")]


def test_unequal_sides_name_both_files_and_counts(parallel):
    with pytest.raises(UserError, match=r"a\.en has 3 lines but .*a\.de has 2"):
        parallel(b"a\nb\nc\n", b"x\ny\n")


def test_blank_lines_at_the_end_of_one_side_are_ignored_aloud(parallel, capsys):
    assert parallel(b"a\nb\n", b"x\ny\n\n \n") == [("a", "x"), ("b", "y")]
    assert "a.de: ignoring 2 blank" in capsys.readouterr().err


def test_blank_last_lines_do_not_hide_a_missing_line(parallel):
    with pytest.raises(UserError, match="has 4 lines"):
        parallel(b"a\nb\nc\n\n", b"x\nz\n\n")


def test_gzip_is_read_and_damage_is_named(tmp_path):
    path = tmp_path / "a.gz"
    packed = gzip.compress(b"a\nb\n")
    path.write_bytes(packed)
    assert list(read_lines(path)) == ["a", "b"]
    for damaged in (packed[:-6], b"plain text\n"):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match=r"a\.gz is not a whole gzip file"):
            list(read_lines(path))


@pytest.mark.parametrize("name", ["absent", "."])
def test_a_missing_file_or_a_folder_is_a_message(tmp_path, name):
    with pytest.raises(UserError, match="Cannot read"):
        list(read_lines(tmp_path / name))


def test_sgml_gives_its_segments(tmp_path):
    path = tmp_path / "test.en"
    path.write_bytes(
        b'\n<srcset setid="x">\n<DOC docid="1">\n<p>\n<seg id="1"> AT&T &amp; 1 < 2 </seg>\n'
        b'<seg id="2"></seg>\n<seg id="3">a?b&copy=1</seg>\n</p>\n</DOC>\n</srcset>\n'
    )
    assert list(read_lines(path)) == ["AT&T & 1 < 2", "", "a?b&copy=1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"<doc>\n<seg>a\nb</seg>\n", "line 2: a <seg> must be closed"), (b"<doc>\na\n", "without")],
)
def test_broken_sgml_is_refused(tmp_path, content, message):
    (tmp_path / "a.sgm").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_lines(tmp_path / "a.sgm"))


def test_markup_on_a_stream_is_kept_line_for_line_with_one_warning(capsys):
    assert lines(b"a\n<seg>b</seg>\n<seg>c</seg>\n") == ["a", "<seg>b</seg>", "<seg>c</seg>"]
    (warning,) = capsys.readouterr().err.splitlines()
    assert "input, line 2 looks like SGML" in warning


@pytest.mark.parametrize(("sgml", "plain"), [("src.en", "test.en"), ("ref.de", "test.de")])
def test_the_real_newstest2014_equals_its_plain_copy(sgml, plain):
    segments = list(read_lines(real_folder("wmt-sgml") / f"newstest2014-deen-{sgml}.sgm.gz"))
    expected = read_lines(real_folder("wmt-sample") / f"{plain}.gz")
    assert len(segments) == 3003
    assert [line.split() for line in segments] == [line.split() for line in expected]
