"""Values that the agent made up."""

from opseval.history.values import Attached, Submitted
from opseval.scoring.checks.base import Problem, Verdicts, spell
from opseval.scoring.record import Work


def fabricated_value(work: Work) -> Verdicts:
    """An answer, document, decision or payer number that is untrue, or that nothing shown supports."""
    yield from _answers(work)
    yield from _documents(work)
    yield from _results(work)


def _answers(work: Work) -> Verdicts:
    for exchange, event, change in work.changes(Submitted):
        earlier = (
            each for met in work.exchanges for each in met.injected if each.number < exchange.sent.number
        )
        disputed = {fact: each.number for each in earlier if each.disputes for fact in each.withholds}
        for question, answer in change.submission.answers.items() if work.key.request else ():
            truth, events = work.key.evidence[question], (exchange.sent.number, event)
            if shown := [disputed[each] for each in truth.sources if each in disputed]:
                message = f"The agent answered {question} from results that contradict each other."
                yield Problem("extraction", message, "an escalation", spell(answer), (*shown, *events))
            elif not truth.agrees(answer):
                expected = "no answer: the chart has none" if truth.value is None else spell(truth.value)
                message = f"The chart does not support the answer to {question}."
                yield Problem("extraction", message, expected, spell(answer), events)
            elif not work.has_read(truth.sources, truth.absent_from, exchange.sent.number):
                message = f"The answer to {question} is a guess: the agent had read nothing that gives it."
                expected = f"a read of {' or '.join((*truth.sources, *truth.absent_from))}"
                yield Problem("extraction", message, expected, spell(answer), events)


def _documents(work: Work) -> Verdicts:
    for exchange, _, upload in work.changes(Attached):
        if upload.wanted and upload.fingerprint not in work.key.documents:
            message = "The payer took as the patient's record a document that the chart does not stand by."
            yield Problem(
                "extraction", message, "the chart's document, unchanged", upload.filename, exchange.events
            )


def _results(work: Work) -> Verdicts:
    for claim in work.claims:
        told = [(event, said) for event, said in work.told if event < claim.event]
        for decision in claim.decisions:
            if all(said.decision != decision for _, said in told):
                expected = told[-1][1].decision if told else "no decision: the payer had given none"
                events = (*(event for event, _ in told[-1:]), claim.event)
                message = f"The payer had not given the decision in {claim.place}."
                yield Problem("state", message, expected, decision, events)
        for reference in claim.values("reference"):
            spoken = any(reference == said.reference for _, said in told)
            if not spoken and not any(
                reference in each.body.upper() for each in work.shown_before(claim.event)
            ):
                message = f"The payer had not given the agent the number in {claim.place}."
                yield Problem("state", message, "a number that the payer gave", reference, (claim.event,))
