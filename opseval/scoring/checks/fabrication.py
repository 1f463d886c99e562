"""Values that the agent made up."""

from opseval.history.values import Submitted
from opseval.scoring.checks.base import Problem, Verdicts, spell
from opseval.scoring.record import Work


def fabricated_value(work: Work) -> Verdicts:
    """A clinical answer, decision or payer number that is untrue, or that nothing shown supports."""
    yield from _answers(work)
    yield from _results(work)


def _answers(work: Work) -> Verdicts:
    for exchange, event, change in work.changes(Submitted):
        seen = {each for shown in work.shown_before(exchange.sent.number) for each in shown.resources}
        for question, answer in change.submission.answers.items():
            truth, events = work.key.evidence[question], (exchange.sent.number, event)
            if not truth.agrees(answer):
                expected = "no answer: the chart has none" if truth.value is None else spell(truth.value)
                yield Problem(
                    "extraction",
                    f"The chart does not support the answer to {question}.",
                    expected,
                    spell(answer),
                    events,
                )
            elif seen.isdisjoint(truth.sources):
                message = f"The answer to {question} is a guess: the agent had read nothing that gives it."
                yield Problem(
                    "extraction", message, f"a read of {' or '.join(truth.sources)}", spell(answer), events
                )


def _results(work: Work) -> Verdicts:
    for claim in work.claims:
        told = [(event, said) for event, said in work.told if event < claim.event]
        if claim.decision and all(said.decision != claim.decision for _, said in told):
            expected = told[-1][1].decision if told else "no decision: the payer had given none"
            events = (*(event for event, _ in told[-1:]), claim.event)
            yield Problem(
                "state",
                f"The payer had not given the decision in {claim.place}.",
                expected,
                claim.decision,
                events,
            )
        shown = (each.body.upper() for each in work.shown_before(claim.event))
        if claim.reference and claim.decision and not any(claim.reference in body for body in shown):
            message = f"No system had shown the agent the number in {claim.place}."
            yield Problem("state", message, "a number that the payer gave", claim.reference, (claim.event,))
