"""A fault, its injections and their triggers."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import Field, field_validator

from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError, choose
from opseval.core.models import Frozen, Names, digest, split_names
from opseval.core.operations import COMMON_OPERATIONS, MODEL, MODEL_CALL, MODEL_OTHER, UPSTREAM
from opseval.core.registry import registry
from opseval.core.system import System
from opseval.core.values import EVERY_TYPE, Call
from opseval.faults.effects import all_effects
from opseval.faults.effects.base import Effect, EffectResult, When


# Which requests an injection meets, and when.
class Trigger(Frozen):
    """With no operation, any that does the job's work: logins and self-descriptions must be named."""

    system: str | None = None
    operation: Names = ()
    resource: Names = ()
    when: When = "before-commit"
    first: int | Literal["all"] | None = None
    rate: float | None = Field(None, gt=0, le=1)
    # It waits until an injection has met one of these.
    follows: Names = ()
    # It waits until the agent has committed one of these, and starts afresh after the first of each.
    after: Names = ()

    @field_validator("system", "operation", "resource", "follows", "after", mode="before")
    @classmethod
    def _known(cls, value: Any, info: Any) -> Any:
        """Returns the names as the registry spells them."""
        try:
            if info.field_name == "system":
                return choose("system", str(value), known_systems) if value else value
            names = split_names(value)
            if not isinstance(names, list | tuple):
                return value
            if info.field_name == "resource":
                resource_types = sorted(registry().resource_types)
                return [choose("resource", str(name), resource_types) for name in names]
            return [choose("operation", str(name), registry().operations) for name in names]
        except UsageError as error:
            raise ValueError(str(error)) from None

    @field_validator("first", mode="before")
    @classmethod
    def _tries(cls, value: Any) -> Any:
        if value is None:
            return None
        if str(value).lower() == "all":
            return "all"
        if not str(value).removeprefix("+").isdecimal() or int(value) < 1:
            raise ValueError("must be a whole number from 1, or `all`")
        return value

    @property
    def tries(self) -> float:
        """How many of an item's matching requests it acts on. A rate draws on all of them, unless limited."""
        if self.first is None:
            return 1 if self.rate is None else float("inf")
        return float("inf") if self.first == "all" else self.first

    @property
    def is_permanent(self) -> bool:
        """Whether it acts on every matching request, for the whole trial."""
        return self.tries == float("inf") and self.rate in (None, 1)

    def matches(self, system: str, call: Call, stands_in_for: Container[str] = ()) -> bool:
        if self.system not in (None, system) and system != UPSTREAM and self.system not in stands_in_for:
            return False
        if self.resource and call.resource_type not in (*self.resource, EVERY_TYPE):
            return False
        if self.operation:
            return call.operation in self.operation
        return call.operation not in COMMON_OPERATIONS or (self.system, call.operation) == (MODEL, MODEL_CALL)


@dataclass(frozen=True)
class Injection:
    """A trigger and an effect."""

    trigger: Trigger
    effect_name: str
    effect: Effect

    def may_meet(self, system: str, call: Call) -> bool:
        """Whether a request of this kind can make it fire."""
        if self.effect.moments:
            return self.trigger.matches(system, call)
        return self.effect.prepared_system == system

    def may_act_on(self, name: str, systems: Mapping[str, type[System]]) -> bool:
        """Whether it can act on the named one of a scenario's systems."""
        system = systems[name]
        its_names = (None, name, *(each for each in system.stands_in_for if each not in systems))
        if not self.effect.moments:
            return self.effect.prepared_system in its_names
        operations = self.trigger.operation
        has_operation = not operations or not system.operations.keys().isdisjoint(operations)
        return self.trigger.system in its_names and has_operation

    @cached_property
    def content(self) -> str:
        """A digest of its keys."""
        return digest(self.keys)

    @cached_property
    def keys(self) -> dict[str, Any]:
        """Its keys, as a fault file has them."""
        trigger = self.trigger.model_dump(mode="json", exclude_defaults=True)
        effect = self.effect.model_dump(mode="json", exclude_defaults=True)
        when = {"when": self.trigger.when} if self.effect.moments else {}
        return trigger | when | {"effect": self.effect_name} | effect


class Scheduled(Frozen):
    """A fault spelt out, so that it means the same wherever it is read, and whatever becomes of its file."""

    name: str
    asked_as: str
    injections: tuple[dict[str, Any], ...]

    @property
    def needs_mistake(self) -> bool:
        """Whether it only punishes a mistake, so that an agent which never meets it has done well."""
        return all(all_effects()[each["effect"]].needs_mistake for each in self.injections)


@dataclass(frozen=True)
class Fault:
    """A named set of injections."""

    name: str
    injections: tuple[Injection, ...]
    asked_as: str  # what the user wrote: this fault, or a group that includes it

    @property
    def needs_world(self) -> bool:
        return any(each.effect.needs_world for each in self.injections)

    @property
    def needs_model(self) -> bool:
        """Whether it acts only on the model's provider."""
        triggers = [each.trigger for each in self.injections]
        on_model = {MODEL_CALL, MODEL_OTHER}
        return all(
            each.system == MODEL or (each.operation and on_model.issuperset(each.operation))
            for each in triggers
        )

    @cached_property
    def scheduled(self) -> Scheduled:
        keys = tuple(each.keys for each in self.injections)
        return Scheduled(name=self.name, asked_as=self.asked_as, injections=keys)


def never_fired(faults: Iterable[Scheduled], fired: Container[str]) -> list[str]:
    """Returns the faults and groups that the user asked for, and that should have fired and did not."""
    due: dict[str, None] = {}
    met: set[str] = set()
    for fault in faults:
        if fault.name in fired:
            met.add(fault.asked_as)
        elif not fault.needs_mistake:
            due[fault.asked_as] = None
    return [name for name in due if name not in met]


@dataclass(frozen=True)
class Firing:
    """One time that an injection acted, with what it did."""

    fault: str
    effect: str
    result: EffectResult
    spent: object = None  # the try that it used up
