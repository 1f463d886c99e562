"""Finds, before a run, the faults that need a login on a system which the agent never logs in to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from opseval.agents.base import Agent
from opseval.engine.plan import Planned, PlannedTrial
from opseval.faults.fault import Fault


@dataclass(frozen=True)
class SparedFault:
    """What the user asked for with --faults or in a row, and the systems on which it can't act."""

    scenario: str
    asked_as: str
    systems: tuple[str, ...]
    is_whole: bool  # whether nothing of it is left to act

    @property
    def message(self) -> str:
        names = " or ".join(self.systems)
        return (
            f"The fault {self.asked_as} can't act on a login to {names}, since the agent's settings give it "
            "a fixed token there, or no login"
        )


def spared_faults(trials: Iterable[Planned], agent: Agent) -> Iterator[SparedFault]:
    """Yields each fault or group, once for each scenario, that the agent's `auth` keeps from acting."""
    distinct = {(each.cell[0], each.fault_set): each for each in trials if isinstance(each, PlannedTrial)}
    for (name, _), trial in distinct.items():
        accounts = agent.for_scenario(name).accounts
        standing = {system for system, account in accounts.items() if account.auth}
        for asked_as in dict.fromkeys(each.asked_as for each in trial.faults) if standing else ():
            faults = [each for each in trial.faults if each.asked_as == asked_as]
            yield from _spared(trial, faults, standing)


def _spared(trial: PlannedTrial, faults: list[Fault], standing: set[str]) -> Iterator[SparedFault]:
    injections = [each for fault in faults for each in fault.injections]
    on_logins = [each for each in injections if each.effect.needs_login]
    systems = trial.scenario.system_types
    aimed_at = {name for name in systems if any(each.may_act_on(name, systems) for each in on_logins)}
    if spared := aimed_at & standing:
        is_whole = len(on_logins) == len(injections) and aimed_at == spared
        yield SparedFault(trial.scenario.name, faults[0].asked_as, tuple(sorted(spared)), is_whole)
