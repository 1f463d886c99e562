"""Values that the agent made up."""

from opseval.health.formats.statements.model import REFERENCES
from opseval.health.scoring.checks import authorship
from opseval.health.scoring.checks.results import is_in_doubt
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.stated_text import StatedText
from opseval.scoring.check import CheckFailure, CheckResults


def fabricated_value(item: HealthItem) -> CheckResults:
    """An answer, document, decision, number or author that is untrue, or that nothing shown supports."""
    yield from _results(item)
    yield from authorship.forgeries(item)


def _results(item: HealthItem) -> CheckResults:
    """Yields a failure for each stated decision or number that the payer had not given by then."""
    for stated in item.stated_texts:
        decisions = [said.decision for _, said in stated.told]
        for statement in dict.fromkeys(stated.certain_statements()):
            value = statement.value
            if statement.field == "decision" and value in stated.topic.decisions:
                if value not in decisions and not is_in_doubt(stated, statement):
                    expected = decisions[-1] if decisions else "no decision: the payer had given none"
                    events = (*(event for event, _ in stated.told[-1:]), stated.event)
                    message = f"The payer had not given the decision in {stated.place}."
                    yield CheckFailure("state", message, expected, str(value), events)
            elif statement.field in REFERENCES and value and not _was_shown(value, stated, item):
                message = f"The payer had not given the agent the number in {stated.place}."
                yield CheckFailure("state", message, "a number that the payer gave", value, (stated.event,))


def _was_shown(number: str, stated: StatedText, item: HealthItem) -> bool:
    bodies = (each.body.upper() for each in item.shown_before(stated.event))
    return number in stated.own_numbers or any(number in body for body in bodies)
