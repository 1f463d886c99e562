"""A scenario's own checks, in the shape of the built-in ones."""

from collections.abc import Mapping
from functools import partial

from opseval.health.scoring.keys import OwnCheck
from opseval.health.scoring.record import HealthItem
from opseval.health.values import Written
from opseval.scoring.check import Check, CheckFailure, CheckResults
from opseval.scoring.judges import judged

MAX_WRITES_SHOWN = 8


def own_checks(checks: Mapping[str, OwnCheck]) -> list[Check]:
    return [
        Check(
            name,
            each.axis,
            partial(judged, name, each.rule, each.category) if each.judge else partial(_verdicts, name),
        )
        for name, each in checks.items()
    ]


def _verdicts(name: str, item: HealthItem) -> CheckResults:
    if name not in item.objections:
        return
    check = item.record.key.checks[name]
    objection = item.objections[name]
    if not objection:
        yield None
        return
    writes = [event for _, event, _ in item.changes(Written)][-MAX_WRITES_SHOWN:]
    message = f"This rule does not hold: {check.rule}"
    yield CheckFailure(
        check.category, message, check.fhirpath or "true", objection, (*writes, item.last_event)
    )
