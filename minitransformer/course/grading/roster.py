"""The list of a class: who handed in nothing, and the marks as Canvas or Moodle imports them."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from minitransformer.course.grading.marking import Graded
from minitransformer.course.grading.scheme import rounded
from minitransformer.course.grading.submissions import Submission
from minitransformer.data.text import read_lines
from minitransformer.messages import UserError

CANVAS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
MOODLE = ("Identifier", "Full name", "Grade", "Maximum Grade")
FORMULA = re.compile(r"\s*[=+@-].")
ABSENT = "Nothing was handed in."


@dataclass(eq=False)
class Member:
    name: str
    id: str = ""
    cells: dict[str, str] = field(default_factory=dict)  # their row of the platform's file
    submission: Submission | None = None

    def is_author(self, submission: Submission) -> bool:
        if self.id and submission.id.isdecimal() and submission.id != submission.name:
            return self.id == submission.id
        login = self.cells.get("SIS Login ID") or self.cells.get("Email address") or ""
        aliases = [self.name, login, login.partition("@")[0], self.cells.get("SIS User ID", "")]
        names = [submission.name, submission.name.removesuffix(f"_{submission.id}")]
        return any(spellings(alias) & spellings(name) for alias in aliases for name in names)


def spellings(name: str) -> set[str]:
    """Without accents, case or punctuation, and with the family name first or last."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", plain.casefold())
    return {"".join(words[at:] + words[:at]) for at in range(len(words))}


@dataclass
class Roster:
    members: list[Member]
    header: list[str]  # of a platform's file; empty for a list of names
    strangers: int = 0  # submissions that belong to no member

    @classmethod
    def read(cls, path: Path) -> "Roster":
        """Canvas's exported gradebook, Moodle's grading worksheet, or one name on each line."""
        lines = list(read_lines(path))
        for delimiter in ",;\t":
            table = csv.DictReader((f"{line}\n" for line in lines), delimiter=delimiter, restval="")
            header = list(table.fieldnames or [])
            if {*CANVAS[:2], "Section"} <= {*header}:
                rows = [row for row in table if row["ID"].strip()]  # not "Points Possible"
                members = [Member(row["Student"], row["ID"].strip(), row) for row in rows]
                return cls(members, [name for name in header if name in CANVAS])
            if {*MOODLE} <= {*header}:
                rows = [row for row in table if row["Identifier"]]
                numbers = [re.sub(r"\D", "", row["Identifier"]) for row in rows]
                names = [row["Full name"] for row in rows]
                return cls([*map(Member, names, numbers, rows)], header)
        names = [line.strip().strip('"') for line in lines if line.strip()]
        if not names or re.search(r"(?i)\b(name|student|id|e-?mail)\b.*[,;\t]|(,.*){2}", names[0]):
            raise UserError(
                f"{path} is no roster. Give Canvas's exported gradebook, Moodle's grading "
                "worksheet with English headings, or one name on each line."
            )
        names = names[names[0].lower() in ("name", "names", "student", "students") :]
        return cls([Member(name) for name in names], [])

    def complete(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Those submissions, and an empty one for each member who has none."""
        authors = [[m for m in self.members if m.is_author(each)] for each in submissions]
        for submission, found in zip(submissions, authors, strict=True):
            if len(found) == 1 and authors.count(found) == 1:
                found[0].submission = submission
            else:
                self.strangers += 1
                submission.notes.append("This name does not match exactly one row of the roster.")
        absent = [member for member in self.members if member.submission is None]
        said = "No submission was matched to this name." if self.strangers else ABSENT
        for member in absent:
            member.submission = Submission(member.name, notes=[said], id=member.id)
        rows = [*submissions, *(member.submission for member in absent if member.submission)]
        return sorted(rows, key=lambda submission: submission.name.casefold())

    def for_import(self, students: Sequence[Graded], total: float, title: str) -> str | None:
        """The platform's file with the marks in it. Where a mark is in doubt, the cell is empty."""
        if not self.header:
            return None
        scores = {id(graded.submission): graded.score for graded in students}
        is_moodle = "Identifier" in self.header
        rows = [] if is_moodle else [{"Student": "Points Possible", title: str(total)}]
        for member in self.members:
            assert member.submission is not None
            score = scores[id(member.submission)]
            if is_moodle and (most := member.cells["Maximum Grade"].replace(",", ".")) and total:
                score = rounded(score / total * float(most))
            in_doubt = self.strangers and not member.submission.answers
            rows.append(
                member.cells | {"Grade" if is_moodle else title: "" if in_doubt else str(score)}
            )
        header = self.header if is_moodle else [*self.header, title]
        text = io.StringIO()
        for row in [header, *([row.get(name, "") for name in header] for row in rows)]:
            csv.writer(text).writerow(f"'{cell}" if FORMULA.match(cell) else cell for cell in row)
        return text.getvalue()
