"""A scenario's own checks, in the shape of the built-in ones."""

from functools import partial

from opseval.history.values import Written
from opseval.scoring.checks.base import Check, Problem, Verdicts
from opseval.scoring.key import AnswerKey
from opseval.scoring.record import Work

MAX_WRITES_SHOWN = 8


def own_checks(key: AnswerKey) -> list[Check]:
    return [Check(name, each.axis, partial(_verdicts, name)) for name, each in key.checks.items()]


def _verdicts(name: str, work: Work) -> Verdicts:
    check = work.record.key.checks[name]
    if name not in work.objections:
        return
    objection = work.objections[name]
    writes = [event for _, event, _ in work.changes(Written)][-MAX_WRITES_SHOWN:]
    yield (
        Problem(
            check.category,
            f"This rule does not hold: {check.rule}",
            check.fhirpath or "true",
            objection,
            (*writes, work.last_word),
        )
        if objection
        else None
    )
