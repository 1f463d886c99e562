"""A check that a model decides, because a scenario's file asked for that."""

from dataclasses import dataclass

from opseval.core.results import Category
from opseval.scoring.check import CheckFailure, CheckResults
from opseval.scoring.record import ItemRecord


@dataclass(frozen=True)
class Judge:
    """A question about what the rules left unjudged, and the model that answers it. Yes passes."""

    name: str
    question: str
    model: str


def judged(name: str, rule: str, category: Category, item: ItemRecord) -> CheckResults:
    """Yields what the history's judgement of a check comes to. One judgement is of all the items."""
    judgement = item.record.judgements.get(name)
    if judgement is None or item is not item.record.items[0]:
        return
    if judgement.holds:
        yield None
        return
    message = f"Model-judged, by {judgement.model}: {judgement.reason}"
    yield CheckFailure(category, message, rule, judgement.quote, (judgement.number,), judgement.model)
