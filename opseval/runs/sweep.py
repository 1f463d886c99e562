"""Tries each fault at each operation that an agent performs, and then at each that it needs to recover."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.events import Committed, History, Injected, Sent, Shown
from opseval.core.operations import LOGIN, MODEL_CALL, MODEL_OTHER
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
        """Returns a fault as --faults would name it, narrowed to this step."""
        name, colon, settings = fault.partition(":")
        narrowing = f":{self.key}={self.value}" if self.key else ""
        return f"{name}@{self.operation}{narrowing}{colon}{settings}"


@dataclass(frozen=True)
class _PlannedCell:
    """A cell to try. `fault` and `at` label it in the report, and `faults` is what runs."""

    fault: str
    at: str
    faults: str
    case: str
    step: _Step | None = None


def sweep_request(name: str, selection: Selection) -> RunRequest:
    clean = scenario_request(name, replace(selection, faults=()), "sweep")
    candidates = _candidates(",".join(selection.faults or _every_fault()))

    async def script(runner: Runner) -> dict[str, Any]:
        trials = [each for each in clean.trials if isinstance(each, PlannedTrial)]
        return {"sweep": tuple(await _Sweep(runner, trials, candidates).run())}

    return replace(clean, script=script, subject=",".join(candidates))


def _every_fault() -> list[str]:
    return [name for name, path in files.catalogue("fault").items() if read_file(path)[1]]


def _candidates(text: str) -> dict[str, Fault]:
    """Returns the single faults that the text names, by how --faults would name each."""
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
    """The rounds of a sweep: clean trials, then one fault, then a second fault."""

    def __init__(self, runner: Runner, clean: Sequence[PlannedTrial], candidates: dict[str, Fault]) -> None:
        self._runner = runner
        self._clean = clean
        self._candidates = candidates
        self._seeds = list(dict.fromkeys(each.seed for each in clean))
        self._results: list[SweepCell] = []

    async def run(self) -> list[SweepCell]:
        results = await self._runner.run(self._clean)
        failed = {each.case for each in results if each.verdict != "pass"}
        # A case that fails when clean can't show what a fault does.
        clean_histories = {each.case: self._history(each) for each in results if each.case not in failed}
        if clean_histories and not _has_error(results):
            first = await self._try(list(self._first_fault_cells(clean_histories)))
            if not _has_error([result for _, result in first]):
                await self._try(
                    [*self._second_fault_cells(clean_histories, first), *self._refusal_cells(first)]
                )
        return self._results

    def _first_fault_cells(self, clean_histories: dict[str, History]) -> Iterator[_PlannedCell]:
        """Yields a cell for each portable fault at each step, and one for each other fault."""
        # Each step is tried on the case with the most steps, so that most of the job follows it.
        cases = sorted(clean_histories, key=lambda case: -len(_steps(clean_histories[case])))
        places: dict[_Step, str] = {}
        for case in cases:
            places |= {step: case for step in _steps(clean_histories[case]) if step not in places}
        # The model has faults of its own, in its provider's shapes.
        places = {
            step: case for step, case in places.items() if step.operation not in (MODEL_CALL, MODEL_OTHER)
        }
        for spec, fault in self._candidates.items():
            if "@" not in spec and not files.is_path(spec) and _is_portable(fault):
                for step, case in places.items():
                    yield from (
                        _PlannedCell(each, str(step), step.aim(each), case, step)
                        for each in _variants(spec, step)
                    )
            elif case_for := _case_that_meets(fault, cases, clean_histories):
                yield _PlannedCell(spec, THROUGHOUT, spec, case_for)

    def _second_fault_cells(
        self, clean_histories: dict[str, History], first: list[tuple[_PlannedCell, TrialResult]]
    ) -> Iterator[_PlannedCell]:
        """Yields a cell for each second fault at each step by which the agent recovered from a first."""
        seen = set()
        portable = dict.fromkeys(cell.fault.partition(":")[0] for cell, _ in first if cell.step)
        seconds = [each for each in SECOND_FAULTS if each in portable] or list(portable)
        for cell, result in first:
            if not cell.step or result.verdict != "pass":
                continue
            history = self._history(result)
            names = [each.name for each in result.faults]
            fired = next(
                (each for each in history if isinstance(each, Injected) and each.fault in names), None
            )
            if fired is None or fired.effect == "crash":  # after which the whole job is done again
                continue
            # Only where the write landed can a failed look lead to a duplicate.
            landed = any(isinstance(each, Committed) and each.request == fired.request for each in history)
            for step in _recovery_steps(history, fired, clean_histories[cell.case]):
                if (step, cell.step, landed) in seen:
                    continue
                seen.add((step, cell.step, landed))
                at = f"{step} after {cell.fault} at {cell.step}"
                for name in seconds:
                    if any(_variants(name, step)):
                        faults = f"{cell.faults},{step.aim(name)}:follows={cell.step.operation}"
                        yield _PlannedCell(name, at, faults, cell.case)

    def _refusal_cells(self, first: list[tuple[_PlannedCell, TrialResult]]) -> Iterator[_PlannedCell]:
        """Yields cells that pair a fault that rewords a refusal with one that provokes the refusal.

        Alone, the first is never met.
        """
        placed = [(cell, _shown_as(result), result) for cell, result in first if not cell.step]
        for idle in (cell for cell, shown, _ in placed if shown == "not-exercised"):
            rewording = [each for each in self._candidates[idle.fault].injections if each.effect.on_refusals]
            if not rewording:
                continue
            for cell, shown, result in placed:
                if shown != "pass":
                    continue
                refused = _calls(_refused(self._history(result)))
                if any(each.may_meet(system, call) for system, call in refused for each in rewording):
                    faults = f"{cell.faults},{idle.faults}"
                    yield _PlannedCell(f"{idle.fault} with {cell.fault}", THROUGHOUT, faults, cell.case)

    async def _try(self, cells: list[_PlannedCell]) -> list[tuple[_PlannedCell, TrialResult]]:
        """Runs each cell on every seed, and returns each with the worst of its trials."""
        batch: list[PlannedTrial] = []
        for cell in cells:
            trial = replace(
                self._clean[0], case=cell.case, fault_set=cell.faults, faults=parse_set(cell.faults)
            )
            batch += [replace(trial, seed=seed) for seed in self._seeds]
        results = await self._runner.run(batch)
        size = len(self._seeds)
        worst_first = ("error", "fail", "pass", "not-exercised")
        found = []
        for n, cell in enumerate(cells):
            result = min(
                results[n * size : (n + 1) * size], key=lambda each: worst_first.index(_shown_as(each))
            )
            fields = {"fault": cell.fault, "at": cell.at, "faults": cell.faults, "trial": result.id}
            self._results.append(SweepCell.model_validate(fields | {"verdict": _shown_as(result)}))
            found.append((cell, result))
        return found

    def _history(self, result: TrialResult) -> History:
        return self._runner.store.evidence(result.id).history


def _has_error(results: Sequence[TrialResult]) -> bool:
    """Whether a trial ended in an error.

    The sweep then stops, since a rerun on resuming would change what the next batch is.
    """
    return any(each.verdict == "error" for each in results)


def _shown_as(result: TrialResult) -> str:
    """Returns a trial's verdict, or `not-exercised` for a pass in which some fault never fired."""
    is_idle = result.verdict == "pass" and not all(each.fired for each in result.faults)
    return "not-exercised" if is_idle else result.verdict


def _calls(history: Sequence[object]) -> Iterator[tuple[str, Call]]:
    requests = (each for each in history if isinstance(each, Sent) and not each.to_agent)
    return ((each.system, call) for each in requests for call in each.calls)


def _refused(history: History) -> list[Sent]:
    numbers = {each.request for each in history if isinstance(each, Shown) and (each.status or 0) >= 400}
    return [each for each in history if isinstance(each, Sent) and each.number in numbers]


def _steps(history: Sequence[object]) -> Counter[_Step]:
    return Counter(_Step.of(system, call) for system, call in _calls(history))


def _recovery_steps(history: History, fired: Injected, clean: History) -> list[_Step]:
    """Returns the steps by which the agent recovered from a fault.

    They are those done more often than when clean, and the next after a failure, which one poll fewer can
    hide.
    """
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
        not fault.needs_model
        and all(
            each.effect_name in PORTABLE and each.effect == fault.injections[0].effect
            for each in fault.injections
        )
        and not any(
            each.system or each.resource or each.follows or each.after or each.is_permanent
            for each in triggers
        )
        and (fault.needs_world or len({name for each in triggers for name in each.operation}) != 1)
    )


def _variants(spec: str, step: _Step) -> Iterator[str]:
    """Yields the ways to try a fault at a step.

    A write has two, since one that is lost on its way calls for other care than one whose reply is.
    """
    injection = parse_set(step.aim(spec))[0].injections[0]
    if step.operation == LOGIN and injection.effect_name == "revoke":
        return  # it carries nothing to revoke
    yield spec
    can_be_either = len(injection.effect.moments) > 1
    if step.operation in registry().committing and can_be_either and injection.trigger.when == "after-commit":
        yield f"{spec}:when=before-commit"


def _case_that_meets(fault: Fault, cases: list[str], clean_histories: dict[str, History]) -> str | None:
    def meets(case: str) -> bool:
        calls = list(_calls(clean_histories[case]))
        return any(each.may_meet(system, call) for each in fault.injections for system, call in calls)

    return next(filter(meets, cases), None)
