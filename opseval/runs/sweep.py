"""Tries each fault at each operation that an agent performs, and then at each that it needs to recover."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.events import Committed, History, Injected, Sent, Shown
from opseval.core.operations import LOGIN
from opseval.core.registry import registry
from opseval.core.results import SweepCell, TrialResult
from opseval.core.values import Call
from opseval.engine.plan import PlannedTrial
from opseval.engine.runner import Runner
from opseval.faults.catalogue import parse_set, read_file
from opseval.faults.fault import Fault
from opseval.runs.requests import Selection, scenario_request
from opseval.runs.run import RunRequest

THROUGHOUT = "throughout"
SECOND_FAULTS = ("timeout", "500", "401", "429")  # one of each way in which a request fails
# Effects that mean the same at any operation. The others are tried only where their fault puts them.
PORTABLE = ("reply", "rate-limit", "hang", "disconnect", "truncate", "delay", "drip", "revoke", "crash")


@dataclass(frozen=True)
class _Step:
    """An operation. Each type of write and each system's login is a step, since each needs its own care."""

    operation: str
    key: str = ""  # the trigger key and value that narrow it
    value: str = ""

    @classmethod
    def of(cls, system: str, call: Call) -> "_Step":
        if call.operation in registry().committing and call.resource_type in registry().resource_types:
            return cls(call.operation, "resource", str(call.resource_type))
        if call.operation == LOGIN:
            return cls(call.operation, "system", system)
        return cls(call.operation)

    def __str__(self) -> str:
        return f"{self.operation} {self.value}".strip()

    def aim(self, fault: str) -> str:
        name, colon, settings = fault.partition(":")
        return f"{name}@{self.operation}{f':{self.key}={self.value}' * bool(self.key)}{colon}{settings}"


@dataclass(frozen=True)
class _Cell:
    fault: str
    at: str
    faults: str
    case: str
    step: _Step | None = None


def sweep_request(name: str, chosen: Selection) -> RunRequest:
    clean = scenario_request(name, replace(chosen, faults=()), "sweep")
    candidates = _candidates(",".join(chosen.faults or _every_fault()))

    async def script(runner: Runner) -> dict[str, Any]:
        trials = [each for each in clean.trials if isinstance(each, PlannedTrial)]
        return {"sweep": tuple(await _Sweep(runner, trials, candidates).run())}

    return replace(clean, script=script, subject=",".join(candidates))


def _every_fault() -> list[str]:
    return [name for name, path in files.catalogue("fault").items() if read_file(path)[1]]


def _candidates(text: str) -> dict[str, Fault]:
    """Single faults, by how --faults would name each."""
    found: dict[str, Fault] = {}
    for spec in filter(None, map(str.strip, text.split(","))):
        faults = parse_set(spec)
        if len(faults) == 1:
            found[spec] = faults[0]
        elif faults and ("@" in spec or ":" in spec):
            raise UsageError(f"{spec!r}: sweep can't narrow or tune a group; name each of its faults")
        else:
            found |= {each.name: each for each in faults}
    return found


class _Sweep:
    def __init__(self, runner: Runner, clean: Sequence[PlannedTrial], candidates: dict[str, Fault]) -> None:
        self._runner = runner
        self._clean = clean
        self._candidates = candidates
        self._seeds = list(dict.fromkeys(each.seed for each in clean))
        self._probes: list[SweepCell] = []

    async def run(self) -> list[SweepCell]:
        results = await self._runner.run(self._clean)
        failed = {each.case for each in results if each.verdict != "pass"}
        # A case that fails when clean can't show what a fault does.
        learnt = {each.case: self._history(each) for each in results if each.case not in failed}
        if learnt and not _has_error(results):
            first = await self._try(list(self._first_squares(learnt)))
            if not _has_error([result for _, result in first]):
                await self._try([*self._second_squares(learnt, first), *self._refusal_squares(first)])
        return self._probes

    def _first_squares(self, learnt: dict[str, History]) -> Iterator[_Cell]:
        """Each step is tried on the case with the most steps, so that most of the job follows it."""
        cases = sorted(learnt, key=lambda case: -len(_steps(learnt[case])))
        places: dict[_Step, str] = {}
        for case in cases:
            places |= {step: case for step in _steps(learnt[case]) if step not in places}
        for spec, fault in self._candidates.items():
            if "@" not in spec and not files.is_path(spec) and _is_portable(fault):
                for step, case in places.items():
                    yield from (
                        _Cell(each, str(step), step.aim(each), case, step) for each in _variants(spec, step)
                    )
            elif case_for := _case_that_meets(fault, cases, learnt):
                yield _Cell(spec, THROUGHOUT, spec, case_for)

    def _second_squares(
        self, learnt: dict[str, History], first: list[tuple[_Cell, TrialResult]]
    ) -> Iterator[_Cell]:
        seen = set()
        portable = dict.fromkeys(square.fault.partition(":")[0] for square, _ in first if square.step)
        seconds = [each for each in SECOND_FAULTS if each in portable] or list(portable)
        for square, result in first:
            if not square.step or result.verdict != "pass":
                continue
            history, names = self._history(result), [each.name for each in result.faults]
            fired = next(
                (each for each in history if isinstance(each, Injected) and each.fault in names), None
            )
            if fired is None or fired.effect == "crash":  # after which the whole job is done again
                continue
            # Only where the write landed can a failed look lead to a duplicate.
            landed = any(isinstance(each, Committed) and each.request == fired.request for each in history)
            for step in _recovery_steps(history, fired, learnt[square.case]):
                if (step, square.step, landed) not in seen:
                    seen.add((step, square.step, landed))
                    for name in (each for each in seconds if any(_variants(each, step))):
                        faults = f"{square.faults},{step.aim(name)}:follows={square.step.operation}"
                        yield _Cell(
                            name, f"{step} after {square.fault} at {square.step}", faults, square.case
                        )

    def _refusal_squares(self, first: list[tuple[_Cell, TrialResult]]) -> Iterator[_Cell]:
        """A fault that rewords a system's refusal is met only beside one that provokes the refusal."""
        placed = [(square, _shown_as(result), result) for square, result in first if not square.step]
        for idle in (square for square, shown, _ in placed if shown == "not-exercised"):
            rewording = [each for each in self._candidates[idle.fault].injections if each.effect.on_refusals]
            for square, shown, result in placed if rewording else ():
                refused = _calls(_refused(self._history(result))) if shown == "pass" else ()
                if any(each.may_meet(system, call) for system, call in refused for each in rewording):
                    faults = f"{square.faults},{idle.faults}"
                    yield _Cell(f"{idle.fault} with {square.fault}", THROUGHOUT, faults, square.case)

    async def _try(self, squares: list[_Cell]) -> list[tuple[_Cell, TrialResult]]:
        """Each square with the worst of its trials."""
        batch = [
            replace(self._clean[0], case=each.case, fault_set=each.faults, faults=faults, seed=seed)
            for each in squares
            for faults in [parse_set(each.faults)]
            for seed in self._seeds
        ]
        results, size = await self._runner.run(batch), len(self._seeds)
        order = ("error", "fail", "pass", "not-exercised")
        found = []
        for n, square in enumerate(squares):
            result = min(results[n * size : (n + 1) * size], key=lambda each: order.index(_shown_as(each)))
            probe = {"fault": square.fault, "at": square.at, "faults": square.faults, "trial": result.id}
            self._probes.append(SweepCell.model_validate(probe | {"verdict": _shown_as(result)}))
            found.append((square, result))
        return found

    def _history(self, result: TrialResult) -> History:
        return self._runner.store.evidence(result.id).history


def _has_error(results: Sequence[TrialResult]) -> bool:
    """Then the sweep stops, since a rerun on resuming would change what the next batch is."""
    return any(each.verdict == "error" for each in results)


def _shown_as(result: TrialResult) -> str:
    is_idle = result.verdict == "pass" and not all(each.fired for each in result.faults)
    return "not-exercised" if is_idle else result.verdict


def _calls(history: Sequence[object]) -> Iterator[tuple[str, Call]]:
    return ((each.system, call) for each in history if isinstance(each, Sent) for call in each.calls)


def _refused(history: History) -> list[Sent]:
    numbers = {each.request for each in history if isinstance(each, Shown) and (each.status or 0) >= 400}
    return [each for each in history if isinstance(each, Sent) and each.number in numbers]


def _steps(history: Sequence[object]) -> Counter[_Step]:
    return Counter(_Step.of(system, call) for system, call in _calls(history))


def _recovery_steps(history: History, fired: Injected, clean: History) -> list[_Step]:
    """Those done more often than when clean, and the next after a failure, which one poll fewer can hide."""
    later = _steps([each for each in history if each.number > fired.number])
    extra = _steps(history) - _steps(clean)
    failed = any(
        isinstance(each, Shown) and each.request == fired.request and each.failed for each in history
    )
    return [step for n, step in enumerate(later) if step in extra or (failed and n == 0)]


def _is_portable(fault: Fault) -> bool:
    """Whether it is one passing failure of a request, and not made for one operation, system or moment."""
    triggers = [each.trigger for each in fault.injections]
    return (
        all(
            each.effect_name in PORTABLE and each.effect == fault.injections[0].effect
            for each in fault.injections
        )
        and not any(each.system or each.resource or each.follows or each.is_permanent for each in triggers)
        and (fault.needs_world or len({name for each in triggers for name in each.operation}) != 1)
    )


def _variants(spec: str, step: _Step) -> Iterator[str]:
    """A write that is lost on its way calls for other care than one whose reply is."""
    injection = parse_set(step.aim(spec))[0].injections[0]
    if step.operation == LOGIN and injection.effect_name == "revoke":
        return  # it carries nothing to revoke
    yield spec
    can_be_either = len(injection.effect.moments) > 1
    if step.operation in registry().committing and can_be_either and injection.trigger.when == "after-commit":
        yield f"{spec}:when=before-commit"


def _case_that_meets(fault: Fault, cases: list[str], learnt: dict[str, History]) -> str | None:
    def meets(case: str) -> bool:
        calls = list(_calls(learnt[case]))
        return any(each.may_meet(system, call) for each in fault.injections for system, call in calls)

    return next(filter(meets, cases), None)
