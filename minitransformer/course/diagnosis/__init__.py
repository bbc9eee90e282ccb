"""Why an answer fails: a listed mistake, or else a diagnosis worked out from the answer itself.

A diagnosis is a symptom (relations, conditions, crashes) and, if one is found, a cause (search).
A wrong explanation is worse than none, so each part is confirmed before it is given.
"""

import re
from typing import Any

from minitransformer.course.checking.comparison import shorten
from minitransformer.course.checking.trial import FailedAnswer
from minitransformer.course.diagnosis.conditions import condition
from minitransformer.course.diagnosis.crashes import explain_crash
from minitransformer.course.diagnosis.known import recognise
from minitransformer.course.diagnosis.relations import describe
from minitransformer.course.diagnosis.search import find_cause

SEARCH_SECONDS = 5.0  # of processor time
LONGEST = 590  # characters in a message


def explain(answer: FailedAnswer, search_seconds: float) -> dict[str, Any]:
    """A Verdict's message and either its mistake or its diagnosis, and perhaps a better line."""
    if known := recognise(answer):
        return {"mistake": known.name, "diagnosis": None, "message": shorten(known.text, LONGEST)}
    cause = find_cause(answer, search_seconds)
    crash = explain_crash(answer.error, answer.source, answer.filename)
    symptom = crash or describe(answer) or answer.failure.claim.partition("\n")[0]
    fields = diagnosed(answer, [symptom, condition(answer), cause.text if cause else None])
    return fields | ({"line": cause.line} if cause and cause.line and not crash else {})


def unexplained(answer: FailedAnswer) -> dict[str, Any]:
    """What can be said without running anything."""
    return diagnosed(answer, [answer.failure.claim.partition("\n")[0]])


def diagnosed(answer: FailedAnswer, clauses: list[str | None]) -> dict[str, Any]:
    title = f"Failed check: {answer.check.__name__.replace('_', ' ')}."
    sentence = one_sentence("; ".join(clause.rstrip(".") for clause in clauses if clause))
    sentence = shorten(sentence, LONGEST - len(title) - 1)
    message, failure = f"{title}\n{sentence}", answer.failure
    room = min(300, LONGEST - len(message) - 1)
    case = "\n".join(filter(None, [failure.claim.partition("\n")[2], failure.case]))
    if failure.comparison:
        case = f"{failure.comparison.case(room - len(case) - 1)}\n{case}".strip("\n")
    if case and room > 40:
        message += f"\n{shorten(case, room)}"
    return {"diagnosis": sentence, "message": message}


def one_sentence(text: str) -> str:
    joined = re.sub(r"(?<!\.)\. (?=[A-Za-z])", "; ", text.strip())
    joined = re.sub(r"(?<=; )(?!Python)[A-Z](?=[a-z]*[ ,])", lambda m: m[0].lower(), joined)
    return joined if joined.endswith((".", "?")) else f"{joined}."
