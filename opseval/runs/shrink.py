"""Cuts a failing trial's faults down to those that it takes to fail the same check."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.core.cells import CLEAN
from opseval.core.errors import UsageError
from opseval.core.models import well_formed
from opseval.core.results import Shrunk
from opseval.core.secrets import without_own_secrets
from opseval.engine.plan import Conditions
from opseval.engine.runner import Runner
from opseval.faults.catalogue import parse_set
from opseval.faults.fault import Fault
from opseval.proxy.profile import load_profile
from opseval.runs.replay import StoredTrial
from opseval.runs.run import RunRequest
from opseval.workflows.scenario_file import load_scenario

CONFIRMATIONS = 5

Schedule = tuple[Fault, ...]


def shrink_request(original: StoredTrial, agent: str, tries: int) -> RunRequest:
    if original.check is None:
        raise UsageError(f"trial {original.result.id} did not fail, so there is nothing to shrink")

    async def script(runner: Runner) -> dict[str, Any]:
        return await _Shrinker(original, agent, tries, runner).run()

    name, subject = original.result.scenario, original.result.id
    return RunRequest(
        "shrink",
        name,
        [original.planned],
        script,
        faults_must_fire=False,
        subject=subject,
        notes=original.notes,
    )


class _Shrinker:
    def __init__(self, original: StoredTrial, agent: str, tries: int, runner: Runner) -> None:
        self._original = original
        self._agent = agent
        self._tries = tries
        self._runner = runner
        self._misses: dict[str, int] = {}

    async def run(self) -> dict[str, Any]:
        original = self._original
        schedule = original.planned.faults
        if not await self._fails(schedule, self._tries):
            doubt = f"{original.check} did not recur in {self._tries} tries. For more, raise --trials."
            return {"verdict": "inconclusive", "doubts": (doubt,)}
        # One try at each candidate does most of the work cheaply. Only many can show that a part is needed.
        for smaller in (_without_a_fault, _without_an_injection):
            for tries in (1, self._tries):
                schedule = await self._reduce(schedule, smaller, tries)
        path = self._write(schedule) if schedule else None
        faults = str(path or CLEAN)
        confirming = replace(original.planned, fault_set=faults, faults=parse_set(faults))
        results = await self._runner.run([confirming] * CONFIRMATIONS)
        shrunk = Shrunk(
            trial=original.result.id,
            check=original.check or "",
            faults=tuple(each.name for each in schedule),
            file=path and str(path),
            command=self._command(faults) or self._replay_command(results[0].id),
            reproduced=sum(map(original.is_reproduced_by, results)),
            of=CONFIRMATIONS,
        )
        return {"shrunk": shrunk}

    async def _reduce(
        self, schedule: Schedule, smaller: Callable[[Schedule], Iterator[Schedule]], tries: int
    ) -> Schedule:
        while True:
            for candidate in smaller(schedule):
                if await self._fails(candidate, tries):
                    schedule = candidate
                    break
            else:
                return schedule

    async def _fails(self, schedule: Schedule, tries: int) -> bool:
        """One failure is proof, while a flaky agent's pass is none."""
        key = repr([each.scheduled for each in schedule])
        planned = self._original.planned
        if schedule != planned.faults:
            planned = replace(planned, fault_set=self._name(schedule), faults=schedule)
        while self._misses.setdefault(key, 0) < tries:
            (result,) = await self._runner.run([planned])
            if self._original.is_reproduced_by(result):
                return True
            self._misses[key] += 1
        return False

    def _name(self, schedule: Schedule) -> str:
        whole = self._original.planned.faults
        return (
            ",".join(each.name if each in whole else f"{each.name} (in part)" for each in schedule) or CLEAN
        )

    def _write(self, schedule: Schedule) -> Path:
        result, check = self._original.result, self._original.check
        path = Path(files.FOLDERS["fault"], f"{check}-{self._runner.run_id[:6]}.yaml")
        names = " and ".join(each.name for each in schedule)
        content = {
            "description": f"The part of {names} that led to {check} in {result.scenario} {result.case}.",
            "injections": [each.keys for fault in schedule for each in fault.injections],
        }
        files.write(path, content)
        return path

    def _command(self, faults: str) -> str | None:
        """None if the trial's scenario or profile is not what its name means here and now."""
        planned, plan = self._original.planned, self._original.run.plan
        systems = ",".join(planned.scenario.systems)
        try:
            scenario, profile = load_scenario(planned.scenario.name), load_profile(plan.profile.name)
            if scenario.offering(systems).source != planned.scenario.source:
                return None
        except UsageError:
            return None
        if replace(profile, pace=plan.profile.pace).source != plan.profile:
            return None
        words = ["opseval", "scenario", scenario.name, "--case", planned.case, "--seed", str(planned.seed)]
        limit = Conditions.time_limit_seconds
        for option, value, default in (
            ("--faults", faults, CLEAN),
            ("--now", f"{plan.now:%Y-%m-%dT%H:%M:%SZ}", None),
            ("--systems", systems, ",".join(scenario.systems)),
            ("--proxy", profile.name, "default"),
            ("--pace", plan.profile.pace, profile.pace),
            ("--wire", plan.wire, "socket"),
            ("--time-limit", f"{plan.time_limit_seconds or limit:g}", f"{limit:g}"),
            ("--agent", without_own_secrets(well_formed(self._agent)), "reference"),
        ):
            words += [option, value] * (value != default)
        return shlex.join(words)

    def _replay_command(self, trial_id: str) -> str:
        return replace(self._original.run, store=self._runner.store).command("replay", trial_id)


def _without_a_fault(schedule: Schedule) -> Iterator[Schedule]:
    """Either half, which is quick when one fault is enough, and then all but each."""
    half = len(schedule) // 2
    yield from (schedule[:half], schedule[half:]) if half > 1 else ()
    yield from (schedule[:n] + schedule[n + 1 :] for n in range(len(schedule)))


def _without_an_injection(schedule: Schedule) -> Iterator[Schedule]:
    for n, fault in enumerate(schedule):
        for m in range(len(fault.injections)):
            rest = fault.injections[:m] + fault.injections[m + 1 :]
            yield (*schedule[:n], *[replace(fault, injections=rest)] * bool(rest), *schedule[n + 1 :])
