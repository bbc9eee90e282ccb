"""Whose files are whose, which version is graded, and what a roster adds."""

import csv
import io
import json

import pytest

from minitransformer import UserError
from minitransformer.course.catalog import find
from minitransformer.course.grading.marking import Graded, Mark
from minitransformer.course.grading.roster import Roster
from minitransformer.course.grading.submissions import Submission, find_submissions
from tests.course.test_grading import rows_of, run, write, zipped

SHARES = find("0.1")
USUAL = f"exercises/{SHARES.file}"
A, B, C = (f"def row_shares(amounts):\n    return {n}\n" for n in range(3))
OTHER = "def most_read(weights):\n    return 0\n"
MOODLE = "_assignsubmission_file_"
ATTEMPT = "_attempt_2031-02-0{}-09-30-00"


def notebook(*cells):
    code = [
        {"cell_type": "code", "execution_count": count, "source": source.splitlines(True)}
        for count, source in cells
    ]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "%%exercise 0.1\n"}, *code]})


CLASSES = {
    "numbered folders": (
        {f"lab_2_71_eva/{USUAL}": A, f"lab_2_72_finn/{USUAL}": B},
        {"lab_2_71_eva": A, "lab_2_72_finn": B},
    ),
    "no exercise in common": (
        {"eva/row_shares.py": A, "finn/most_read.py": OTHER},
        {"eva": A, "finn": ""},
    ),
    "numbered zips": (
        {"lab_2_71_eva.zip": zipped({USUAL: A}), "lab_2_72_finn.zip": zipped({USUAL: B})},
        {"lab_2_71_eva": A, "lab_2_72_finn": B},
    ),
    "numbered files of one name": (
        {"cs_2_71_row_shares.py": A, "cs_2_72_row_shares.py": B},
        {"cs_2_71_row_shares": A, "cs_2_72_row_shares": B},
    ),
    "numbered files, some late": (
        {"hw_2_71_eva.py": A, "hw_2_72_finn.py": B, "hw_late_2_73_gus.py": C},
        {"hw_2_71_eva": A, "hw_2_72_finn": B, "hw_late_2_73_gus": C},
    ),
    "numbered files of two groups": (
        {"red_1_71_eva.py": A, "red_1_72_finn.py": B, "blue_2_73_gus.py": C},
        {"red_1_71_eva": A, "red_1_72_finn": B, "blue_2": C},
    ),
    "Canvas, again": ({"eva_8_99_w.py": A, "eva_8_100_w-1.py": B}, {"eva_8": B}),
    "Canvas, late": (
        {"eva_8_99_row_shares.py": A, "eva_LATE_8_100_final.zip": zipped({USUAL: B})},
        {"eva_8": B},
    ),
    "Canvas, two of one name": (
        {"lieva_8_91_row_shares.py": A, "lieva_9_92_row_shares.py": B, "o_neil_7_93_x.py": C},
        {"lieva_8": A, "lieva_9": B, "o_neil_7": C},
    ),
    "Moodle": (
        {
            f"Eva Li_8{MOODLE}/row_shares.py": A,
            f"Eva Li_9{MOODLE}/row_shares.py": B,
            f"Finn Öz_7{MOODLE}/w.zip": zipped({USUAL: A}),
            f"Finn Öz_7{MOODLE}/w (1).zip": zipped({USUAL: C}),
            "Finn Öz_7_assignsubmission_onlinetext_/onlinetext.html": "",
        },
        {"Eva Li (8)": A, "Eva Li (9)": B, "Finn Öz": C},
    ),
    "Moodle, with no folders": (
        {f"Eva_8{MOODLE}row_shares.py": A, f"Eva_8{MOODLE}most_read.py": OTHER},
        {"Eva": A},
    ),
    "Blackboard": (
        {
            f"Lab_2_1_e_li{ATTEMPT.format(1)}_row_shares.py": A,
            f"Lab_2_1_e_li{ATTEMPT.format(2)}_mine.py": B,
            f"Lab_2_1_e_li{ATTEMPT.format(2)}.txt": "a receipt",
            f"Lab_2_1_foz{ATTEMPT.format(1)}_row_shares.py": C,
        },
        {"e_li": B, "foz": C},
    ),
    "sections": (
        {f"mon/eva/{USUAL}": A, f"mon/finn/{USUAL}": B, "tue/all/eva.py": C, "tue/all/gus.py": A},
        {"mon/eva": A, "mon/finn": B, "tue/eva": C, "tue/gus": A},
    ),
    "a download for each section": (
        {
            "mon.zip": zipped({"eva_8_91_row_shares.py": A, "finn_9_92_row_shares.py": B}),
            "gus/row_shares.py": C,
        },
        {"eva_8": A, "finn_9": B, "gus": C},
    ),
    "loose files": (
        {"eva.py": A, "finn.py": B, "row_shares.py": C},
        {"eva": A, "finn": B, "row_shares": C},
    ),
    "beside an exercises folder": ({USUAL: A, f"finn/{USUAL}": B}, {"exercises": A, "finn": B}),
    "versions": (
        {
            "eva/attempt 2/row_shares.py": A,
            "eva/attempt 10/row_shares.py": B,
            "finn/row_shares.py": A,
            "finn/row_shares (1).py": B,
            "finn/row_shares-Copy1.py": C,
            "gus/row_shares.py": A,
            "gus/resubmission/row_shares.py": C,
        },
        {"eva": B, "finn": B, "gus": C},
    ),
    "notebooks": (
        {
            "eva.ipynb": notebook((7, f"%%exercise 0.1\n{A}"), (3, f"%%exercise 0.1\n{B}")),
            "finn/chapters/00_tour.ipynb": notebook((None, f'\n%%exercise "0.1"\n{B}')),
            f"finn/{USUAL}": SHARES.stub.read_text(encoding="utf-8"),
            "gus/00_tour.ipynb": notebook((1, f"%%exercise 0.1\n{A}")),
            f"gus/{USUAL}": C,
            "hal.ipynb": "{cut sh",
        },
        {"eva": A, "finn": B, "gus": C, "hal": ""},
    ),
}


@pytest.mark.parametrize("kind", CLASSES)
def test_each_student_has_one_row_with_their_latest_work(tmp_path, kind):
    files, expected = CLASSES[kind]
    write(tmp_path, {"class.zip": zipped(files)})
    for place in (write(tmp_path / "in", files), tmp_path / "class.zip"):
        found = find_submissions(place, [SHARES])
        assert {each.name: each.answers.get(SHARES, b"").decode() for each in found} == expected
        assert len(found) == len(expected)


def imported(tmp_path, roster, scores):
    write(tmp_path, {"roster.csv": roster.encode("utf-8-sig")})
    roster = Roster.read(tmp_path / "roster.csv")
    rows = roster.complete([Submission(name, {SHARES: b""}, id=id) for name, id in scores])
    graded = [Graded(s, [Mark(SHARES, scores.get((s.name, s.id), 0), None)]) for s in rows]
    return list(csv.reader(io.StringIO(roster.for_import(graded, 4, "lab2"))))


def test_marks_go_into_canvass_gradebook(tmp_path):
    roster = "Student,ID,SIS Login ID,Section,Quiz (5)\r\n    Points Possible,,,,9\r\n"
    roster += (
        '"Li, Eva",8,eli,A,1\r\n"Li, Eva",9,eli2,A,2\r\n"Öz, Finn",7,fo,A,3\r\n=Gus,6,g,B,4\r\n'
    )
    assert imported(tmp_path, roster, {("lieva_9", "9"): 3, ("finn oz", ""): 4}) == [
        ["Student", "ID", "SIS Login ID", "Section", "lab2"],
        ["Points Possible", "", "", "", "4"],
        ["Li, Eva", "8", "eli", "A", "0"],
        ["Li, Eva", "9", "eli2", "A", "3"],
        ["Öz, Finn", "7", "fo", "A", "4"],
        ["'=Gus", "6", "g", "B", "0"],
    ]
    in_doubt = imported(tmp_path, roster, {("Eva Li", ""): 3, ("fo", ""): 4})
    assert [row[-1] for row in in_doubt[2:]] == ["", "", "4", ""]


def test_marks_go_into_moodles_worksheet(tmp_path):
    roster = 'Identifier,"Full name",Grade,"Maximum Grade","Last modified (grade)"\n'
    roster += '"Participant 8","Eva Li",,100.00,-\n"Participant 9","Eva Li",,100.00,-\n'
    assert imported(tmp_path, roster, {("Eva Li", "9"): 3})[1:] == [
        ["Participant 8", "Eva Li", "0", "100.00", "-"],
        ["Participant 9", "Eva Li", "75", "100.00", "-"],
    ]
    with pytest.raises(UserError, match="no roster"):
        imported(tmp_path, "surname,first name,email\nLi,Eva,e@example.org", {})


def test_the_absent_get_a_row_and_matching_answers_are_listed(tmp_path):
    own = (
        "def row_shares(amounts):\n    totals = amounts.sum(1)\n    return (amounts.T / totals).T\n"
    )
    files = {"in/eva_li.py": own, "in/finn.py": own.replace("totals", "t"), "in/gus.py": A}
    write(tmp_path, files | {"class.txt": "Li, Eva\nFinn\nGus\nHal\n"})
    options = ["--only=0.1", "--roster", tmp_path / "class.txt", "--out", tmp_path / "out"]
    run("grade", tmp_path / "in", *options)
    marks, matches = (
        rows_of((tmp_path / "out" / name).read_text(encoding="utf-8-sig"))
        for name in ("marks.csv", "matches.csv")
    )
    scores = [(row["student"], row["score"]) for row in marks]
    assert scores == [("eva_li", "1"), ("finn", "1"), ("gus", "0"), ("Hal", "0")]
    assert marks[-1]["notes"] == "Nothing was handed in."
    assert [row["students"] for row in matches] == ["eva_li; finn"]
