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

    return RunRequest(
        "shrink",
        original.result.scenario,
        [original.planned],
        script,
        faults_must_fire=False,
        subject=original.result.id,
        notes=original.notes,
    )


class _Shrinker:
    """The search for the fewest faults and injections that reproduce one failure."""

    def __init__(self, original: StoredTrial, agent: str, tries: int, runner: Runner) -> None:
        self._original = original
        self._agent = agent
        self._tries = tries
        self._runner = runner
        self._misses: dict[str, int] = {}

    async def run(self) -> dict[str, Any]:
        """Shrinks the faults, writes them to a file, and returns fields of the run's result."""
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
            file=str(path) if path else None,
            command=self._command(faults) or self._replay_command(results[0].id),
            reproduced=sum(map(original.is_reproduced_by, results)),
            of=CONFIRMATIONS,
        )
        return {"shrunk": shrunk}

    async def _reduce(
        self, schedule: Schedule, smaller: Callable[[Schedule], Iterator[Schedule]], tries: int
    ) -> Schedule:
        """Returns what is left once no smaller schedule fails."""
        while True:
            for candidate in smaller(schedule):
                if await self._fails(candidate, tries):
                    schedule = candidate
                    break
            else:
                return schedule

    async def _fails(self, schedule: Schedule, tries: int) -> bool:
        """Whether a schedule reproduces the failure in that many tries.

        One failure is proof, while a flaky agent's pass is none.
        """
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
        result = self._original.result
        check = self._original.check
        path = Path(files.FOLDERS["fault"], f"{check}-{self._runner.run_id[:6]}.yaml")
        names = " and ".join(each.name for each in schedule)
        content = {
            "description": f"The part of {names} that led to {check} in {result.scenario} {result.case}.",
            "injections": [each.keys for fault in schedule for each in fault.injections],
        }
        files.write(path, content)
        return path

    def _command(self, faults: str) -> str | None:
        """Returns the `opseval scenario` command that runs the trial under these faults.

        It is None if the trial's scenario or profile is not what its name means here and now.
        """
        planned = self._original.planned
        plan = self._original.run.plan
        systems = ",".join(planned.scenario.systems)
        try:
            scenario = load_scenario(planned.scenario.name)
            profile = load_profile(plan.profile.name)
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
            if value != default:
                words += [option, value]
        return shlex.join(words)

    def _replay_command(self, trial_id: str) -> str:
        return replace(self._original.run, store=self._runner.store).command("replay", trial_id)


def _without_a_fault(schedule: Schedule) -> Iterator[Schedule]:
    """Yields each half, which is quick when one fault is enough, and then the schedule less each fault."""
    half = len(schedule) // 2
    if half > 1:
        yield schedule[:half]
        yield schedule[half:]
    yield from (schedule[:n] + schedule[n + 1 :] for n in range(len(schedule)))


def _without_an_injection(schedule: Schedule) -> Iterator[Schedule]:
    """Yields the schedule less each injection. A fault that has none left is dropped."""
    for n, fault in enumerate(schedule):
        for m in range(len(fault.injections)):
            rest = fault.injections[:m] + fault.injections[m + 1 :]
            kept = [replace(fault, injections=rest)] if rest else []
            yield (*schedule[:n], *kept, *schedule[n + 1 :])
