"""What a workflow is: Python that builds the cases of one kind of job."""

import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opseval.formats.fhir.resources import Json
from opseval.history.operations import OFFERED, Operation
from opseval.models import Frozen
from opseval.scoring.key import AnswerKey, Budgets
from opseval.task import Item
from opseval.world.clock import Clock
from opseval.world.cohort import Cohort
from opseval.world.ids import Ids
from opseval.world.options import Options
from opseval.world.payer import Payer


@dataclass(frozen=True)
class Materials:
    """What a case is built from, besides its facts."""

    random: random.Random
    clock: Clock
    ids: Ids
    budgets: Budgets
    systems: tuple[str, ...]
    chart: Sequence[Json] = ()  # the user's own


@dataclass(frozen=True)
class Situation:
    """One case, built: the makings of its world, what the agent is asked, and the answer key."""

    resources: list[Json]
    payers: list[Payer]
    items: tuple[Item, ...]
    key: AnswerKey
    cohort: Cohort | None = None
    instruction: str | None = None  # where each case has its own


@dataclass(frozen=True)
class Workflow:
    name: str
    instruction: str
    job: str  # its part of the handbook
    needs: tuple[str, ...]  # the systems without which no case can be done
    settings_model: type[Options]
    facts_model: type[Frozen]
    draw_facts: Callable[
        [random.Random], Mapping[str, Any]
    ]  # what the seed varies, before a case's overrides
    build: Callable[[Any, Any, Materials], Situation]  # from settings and facts
    payer_operations: Callable[[Any], Collection[Operation]] = (
        lambda _: ()
    )  # those that a case's facts call for
    version: int = 1  # raise it when a seed's case changes, so that old baselines are refused
    handbook: str = "handbook.md"
    implied_settings: Callable[[str], Mapping[str, Any]] = lambda _: {}  # by the scenario's own words

    @property
    def is_open(self) -> bool:
        """Whether each scenario says what the job is, so that the reference can't know it."""
        return not self.instruction


def routes(operations: Collection[Operation], systems: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """For each operation, the systems that offer it."""
    return tuple(
        tuple(system for system in systems if operation in OFFERED[system]) for operation in operations
    )
