from minitransformer.course.checks.ch14_wmt import refuses
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.data import text


def split_lines(data: bytes) -> list[str]:
    lines = data.decode("utf-8-sig").split("\n")
    if lines[-1] == "":
        lines.pop()
    return [line.removesuffix("\r") for line in lines]


def read_pairs(source: bytes, target: bytes) -> list[tuple[str, str]]:
    return list(zip(split_lines(source), split_lines(target), strict=True))


exercise = Exercise(
    supplies=[split_lines, read_pairs],
    forbids=[text.stream_lines, text.file_lines, text.pair_lines],
    hints=[
        "splitlines has its own idea of a line end. Which method cuts only where you tell it to?",
        r'Decode, then cut at "\n". Look at the last item when the file ends with "\n", and at '
        "the end of each item when the file came from Windows.",
        r'Take data.decode("utf-8-sig").split("\n"), drop the last item if it is empty, and '
        r'removesuffix("\r") from each. zip(..., strict=True) raises the ValueError.',
    ],
)


def splits(yours, content, want, what):
    data = content.encode()
    same(yours(data), want, what, given={"data": data})


@exercise.check
def a_line_feed_ends_a_line(split_lines):
    splits(split_lines, "Ja.\nSchön.\n", ["Ja.", "Schön."], "The list of lines")
    splits(split_lines, "Ja.\nNein.", ["Ja.", "Nein."], "With no last LF, the list")
    splits(split_lines, "", [], "For an empty file, the list")


@exercise.check
def nothing_else_does(split_lines):
    for mark in "\r\u2028\u2029\x85\x0b\x0c\x1c":
        line = f"Ja,{mark}gern."
        splits(split_lines, f"{line}\nNein.\n", [line, "Nein."], f"With {mark!r} inside, the list")


@exercise.check
def empty_lines_keep_their_places(split_lines):
    splits(split_lines, "\nJa.\n\nNein.\n\n", ["", "Ja.", "", "Nein.", ""], "The list of lines")


@exercise.check
def a_file_from_windows_gives_the_same_lines(split_lines):
    splits(split_lines, "Ja.\r\nNein.\r\n", ["Ja.", "Nein."], "With CR LF, the list")
    splits(split_lines, "\ufeffJa.\n", ["Ja."], "With a byte-order mark, the list")


@exercise.check
def the_text_is_left_as_it_is(split_lines):
    splits(split_lines, "Ja.\n Nein. \nGut.\n", ["Ja.", " Nein. ", "Gut."], "With spaces, the list")
    splits(split_lines, "Ja.\r\r\n\rSo.\n", ["Ja.\r", "\rSo."], "With a CR of its own, the list")
    splits(split_lines, "Ja.\n\ufeffSo.\n", ["Ja.", "\ufeffSo."], "With U+FEFF inside, the list")


@exercise.check
def line_i_goes_with_line_i(read_pairs):
    given = {"source": b"Yes.\n\nNo.\n", "target": b"Ja,\rgern.\r\nGut.\r\nNein."}
    want = [("Yes.", "Ja,\rgern."), ("", "Gut."), ("No.", "Nein.")]
    same(read_pairs(*given.values()), want, "The list of pairs", given=given)


@exercise.check
def unequal_files_are_refused(read_pairs):
    for source, target in [(b"a\nb\n", b"x\n"), (b"a\n", b"x\ny\n")]:
        expect(
            refuses(read_pairs, source, target),
            f"{source!r} and {target!r} have unequal numbers of lines, so raise ValueError. "
            "A plain zip stops at the shorter, and hides that the two have slipped.",
            mistake="lines-misaligned",
        )


@exercise.check
def random_lines(split_lines, read_pairs, rng):
    sources, targets = ([f"Nr. {n}" for n in rng.integers(10**6, size=3)] for _ in "st")
    splits(split_lines, "\n".join(sources), sources, "The list of lines")
    given = {"source": "\n".join(sources).encode(), "target": "\n".join(targets).encode()}
    want = list(zip(sources, targets, strict=True))
    same(read_pairs(*given.values()), want, "The list of pairs", given=given)


RETURN = r'[line.removesuffix("\r") for line in lines]'

exercise.mistake(
    "line-ends",
    "A sentence was cut in two, so every later line meets the wrong translation. splitlines and "
    "a file opened as text both cut at more than LF.",
    {RETURN: 'data.decode("utf-8-sig").splitlines()'},
)
exercise.mistake(
    "line-ends",
    "The last LF ends the last line. It does not begin another.",
    {"lines.pop()": "pass"},
)
exercise.mistake(
    "line-ends",
    "The last line is lost when the file does not end with LF.",
    {'if lines[-1] == ""': "if lines"},
)
exercise.mistake("line-ends", "The CR of a CR LF is still on the line.", {RETURN: "lines"})
exercise.mistake(
    "lines-misaligned",
    "An empty line was dropped from one file alone, which shifts it against the other. "
    "Keep it: cleaning drops whole pairs, later.",
    {"for line in lines]": "for line in lines if line]"},
    {'.split("\\n")': '.strip().split("\\n")'},
    {'.split("\\n")': '.rstrip("\\n").split("\\n")'},
)
exercise.mistake(
    "byte-order-mark",
    'The byte-order mark became part of the first word. The encoding "utf-8-sig" removes it.',
    {"utf-8-sig": "utf-8"},
)
