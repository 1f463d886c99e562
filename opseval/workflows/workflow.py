"""A workflow: the Python that builds and judges the cases of one kind of job."""

import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from opseval.core.built_in import AgentFunction
from opseval.core.keys import AnswerKey, ItemKey
from opseval.core.models import Frozen
from opseval.core.system import System
from opseval.core.task import Item
from opseval.core.templates import beside
from opseval.core.world import World
from opseval.scoring.check import Check
from opseval.scoring.record import ItemRecord

if TYPE_CHECKING:
    from opseval.workflows.scenario import Scenario


@dataclass(frozen=True)
class Case:
    """One case, built: what the agent is asked to do, and what is true of each item."""

    items: Sequence[Item]
    keys: Sequence[ItemKey]
    shared: AnswerKey = field(default_factory=AnswerKey)  # what the keys share. Its `items` are filled in.
    instruction: str | None = None  # where each case has its own
    waiting_seconds: float = 0  # what a careful agent may have to wait, which adds to its budget


class Workflow(ABC):
    """One kind of job. Its part of the handbook is the `job.md` beside it."""

    name: str
    instruction: str  # empty if each scenario says what the job is
    needs: tuple[str, ...]  # the systems without which no case can be done
    world_type: type[World] = World
    item_type: type[ItemRecord]
    facts_type: type[BaseModel] = Frozen  # the keys that a case may have in a scenario's file
    settings_type: type[BaseModel] = Frozen  # the keys of a scenario's `settings`
    checks: Sequence[Check] = ()  # besides the common ones

    takes_stand_ins = False  # whether a system that stands in for one that it needs will do
    version = 1  # raise it when a seed's case changes, so that old baselines are refused
    is_listed = True  # whether a scenario's file can name it
    key_type: type[AnswerKey] = AnswerKey
    scenario_type: "type[Scenario] | None" = None  # if its files have keys of their own
    handbook_template = "workflows/handbook.md"

    @abstractmethod
    def build(self, facts: Any, world: Any) -> Case:
        """Fills a new world of its `world_type` from a case's facts, and returns the case."""

    def meeting(self, need: str, systems: Mapping[str, type[System]]) -> str | None:
        """Returns the name of the system that it needs, or of one among these that can take its place."""
        if need in systems:
            return need
        stand_ins = (name for name, each in systems.items() if need in each.stands_in_for)
        return next(stand_ins, None) if self.takes_stand_ins else None

    def for_settings(self, settings: Any) -> "Workflow":
        """Returns it as a scenario with these settings has it. Raises a ValueError if they don't suit it."""
        return self

    def problems_in(self, settings: Any) -> Iterable[str]:
        """Returns why `opseval check` fails a scenario with these settings, though it can be run."""
        return ()

    def handbook_values(self) -> dict[str, Any]:
        """Returns any values of its own for the handbook's template."""
        return {}

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        """Returns the facts that a seed varies. A case's own take their place."""
        return {}

    def agents(self) -> Mapping[str, AgentFunction]:
        """Returns the built-in agents that can do the job: `reference`, and any with mistakes."""
        return {}

    def channel_operations(self, facts: Any) -> Collection[str]:
        """Returns the operations that a case needs of some channel. Without one, the case is left out."""
        return ()

    def check_exported(self, settings: Any) -> None:  # noqa: B027 - most settings are harmless
        """Raises a UsageError if settings from a file that anyone may have made are unsafe to run."""

    @property
    def job_template(self) -> str:
        return beside(type(self), "job.md")

    def restore_key(self, stored: Mapping[str, Any]) -> AnswerKey:
        """Returns a stored answer key in this workflow's own types."""
        items = [self.item_type.key_type.model_validate(each) for each in stored["items"]]
        return self.key_type.model_validate({**stored, "items": items})


def routes(needs: Collection[str], systems: Mapping[str, type[System]]) -> tuple[tuple[str, ...], ...]:
    """Returns, for each need, the names of those of the systems that offer it."""
    return tuple(tuple(name for name, each in systems.items() if each.offers(need)) for need in needs)
