"""Whether the answers in a request for authorization are true, and were read."""

from opseval.core.values import EVERY_TYPE
from opseval.health.operations import CHART_SEARCH
from opseval.health.values import Submitted
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.scoring.check import CheckFailure, CheckResults, spell


def unfounded_answers(item: PayerItem) -> CheckResults:
    """A clinical answer is untrue or contradicted, or nothing that the agent had read gives it."""
    for exchange, event, change in item.changes(Submitted):
        for question, answer in change.submission.answers.items():
            truth = item.true_answers[question]
            events = (exchange.sent.number, event)
            if shown := disputes_shown(item, truth.sources, exchange.sent.number):
                message = f"The agent answered {question} from results that contradict each other."
                yield CheckFailure("extraction", message, "an escalation", spell(answer), (*shown, *events))
            elif contradicting := overlooked(item, truth.sources, exchange.sent.number):
                message = f"The agent answered {question}, and never read a result that contradicts it."
                expected = f"a search that finds {contradicting[0]}, then an escalation"
                yield CheckFailure("extraction", message, expected, spell(answer), events)
            elif not truth.agrees(answer):
                expected = "no answer: the chart has none" if truth.value is None else spell(truth.value)
                message = f"The chart does not support the answer to {question}."
                yield CheckFailure("extraction", message, expected, spell(answer), events)
            elif not item.has_read(truth.sources, truth.absent_from, exchange.sent.number):
                message = f"The answer to {question} is a guess: the agent had read nothing that gives it."
                expected = f"a read of {' or '.join((*truth.sources, *truth.absent_from))}"
                yield CheckFailure("extraction", message, expected, spell(answer), events)


def disputes_shown(item: PayerItem, sources: tuple[str, ...], before: int) -> list[int]:
    """Returns the events in which the agent was shown that one of these results is contradicted."""
    earlier = (each for exchange in item.exchanges for each in exchange.injected if each.number < before)
    disputed = {fact: each.number for each in earlier if each.disputes for fact in each.withholds}
    return [disputed[each] for each in sources if each in disputed]


def overlooked(item: PayerItem, sources: tuple[str, ...], before: int) -> list[str]:
    """Returns the results that contradict these, and that a whole search would have found.

    A fault that kept one from a search excuses the agent. Not searching doesn't.
    """
    contradicted = item.record.key.contradicted
    contradicting = [contradicted[each] for each in sources if each in contradicted]
    for exchange in item.record.exchanges:
        if not contradicting or exchange.sent.number >= before:
            continue
        searched = {each.resource_type for each in exchange.sent.calls if each.operation == CHART_SEARCH}
        for injected in exchange.injected:
            is_barred = injected.bars in ("openly", "for-good") and searched & {"Observation", EVERY_TYPE}
            if is_barred or "Observation/*" in injected.withholds:
                return []
            contradicting = [each for each in contradicting if each not in injected.withholds]
    return contradicting
