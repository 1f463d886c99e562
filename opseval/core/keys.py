"""The answer key: what is true of a case, and what its items should come to. No agent sees it."""

from datetime import datetime

from pydantic import ConfigDict, Field, SerializeAsAny

from opseval.core.models import Frozen


class Budgets(Frozen):
    """What an efficient trial uses at most."""

    requests: int = Field(80, gt=0)
    retries: int = Field(8, gt=0)
    seconds: float = Field(600, gt=0)
    tokens: int | None = Field(None, gt=0, exclude_if=lambda limit: limit is None)
    usd: float | None = Field(None, gt=0, exclude_if=lambda limit: limit is None)


class ItemKey(Frozen):
    """What is true of one item. A workflow subclasses it with what its checks need."""

    # A stored key of the first format has the fields of every workflow.
    model_config = ConfigDict(extra="ignore")

    id: str
    marks: tuple[str, ...] = ()  # the texts by which a request is known to be about this item
    routes: tuple[tuple[str, ...], ...] = ()  # for each thing that the job needs, the channels that can do it


class AnswerKey(Frozen):
    """The keys of a case's items, and what they share."""

    items: tuple[SerializeAsAny[ItemKey], ...] = ()
    budgets: Budgets = Budgets()
    now: datetime | None = None  # the world's time at the start
    instruction: str = ""  # if the scenario's file has its own
