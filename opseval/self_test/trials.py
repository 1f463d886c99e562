"""The scorer's self-test: every check and fault has a mutant that it catches, and the reference passes."""

import asyncio
import random
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import product, repeat
from typing import TypeVar

from opseval.agents import attach
from opseval.agents.idle import IDLE_AGENTS
from opseval.core import files
from opseval.core.cells import CLEAN
from opseval.core.errors import UsageError
from opseval.core.registry import registry
from opseval.core.results import TrialResult
from opseval.core.witness import Witness
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.engine.trial import run_trial
from opseval.faults.catalogue import parse_set, read_file
from opseval.faults.fault import Fault
from opseval.proxy.profile import load_profile
from opseval.proxy.sockets import Listener
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import load_built_in_scenario, load_scenario

MIXES = 2000
MAX_FAULTS_IN_A_MIX = 4

Subject = TypeVar("Subject")
Result = TypeVar("Result")


@dataclass(frozen=True)
class SelfTestTrial:
    """One trial, and what must come of it."""

    group: str
    agent: str
    scenario: str
    case: str
    faults: str = CLEAN
    proxy: str = "default"
    seed: int = 0
    passes: bool = True
    finds: str | None = None  # a check
    meets: str | None = None  # a fault

    @property
    def command(self) -> str:
        options = f"--case {self.case} --faults {self.faults} --proxy {self.proxy} --seed {self.seed}"
        return f"opseval scenario {self.scenario} --agent {self.agent} {options} --wire memory"

    def broken_by(self, result: TrialResult) -> str | None:
        """Returns how a result differs from what must come of this trial, or None if it doesn't."""
        checks = ", ".join(dict.fromkeys(each.check for each in result.findings))
        if result.error:
            return f"an error: {result.error}"
        if self.passes and (result.verdict != "pass" or checks):
            # Ids differ in each trial, so a replay may not show it again.
            first = result.main_finding
            detail = f": {first.message} Found: {first.actual}" if first else ""
            return f"it must pass cleanly, and has {checks or 'failed'}{detail}"
        unread = [each for each in result.not_judged if not each.startswith("report reason")]
        if self.agent == "reference" and unread:
            return f"it wrote only what can be compared, and this is not judged: {unread[0]}"
        if not self.passes and result.verdict != "fail":
            return "it must fail, and passed"
        if self.finds and all(each.check != self.finds for each in result.findings):
            return f"it must trip {self.finds}, and tripped {checks}"
        if self.meets and not any(each.name == self.meets and each.fired for each in result.faults):
            return f"it must meet {self.meets}, which never fired"
        return None


def single_faults() -> dict[str, Witness | None]:
    """Returns the built-in faults that are no groups, by name, each with its witness.

    Those of the model's provider are left out, since the reference and its mutants have no model.
    """
    contents = {name: read_file(path)[0] for name, path in files.built_in("fault").items()}
    singles = {name: each.witness for name, each in contents.items() if each.injections}
    return {name: witness for name, witness in singles.items() if not _faults(name)[0].needs_model}


def unwitnessed_faults() -> list[str]:
    """Returns the built-in faults that could have a witness, and have none."""
    lacking = (name for name, witness in single_faults().items() if not witness)
    return [
        name for name in lacking if any(each.effect.can_have_witness for each in _faults(name)[0].injections)
    ]


def quick_trials() -> Iterator[SelfTestTrial]:
    """Yields the trials of `opseval check`: each witness, and each case with no faults."""
    proved: set[str] = set()
    for check_witness in registry().witnesses:
        is_first = check_witness.check not in proved
        proved.add(check_witness.check)
        failing = _witnessed("checks" if is_first else "mistakes", check_witness)
        yield replace(failing, finds=check_witness.check)
        if is_first:
            yield replace(failing, agent="reference", passes=True)
    for name, witness in single_faults().items():
        if witness:
            yield from witness_trials(name, witness)
    for scenario, case in _cases():
        yield SelfTestTrial("clean cases", "reference", scenario, case)
        yield from (SelfTestTrial("not trying", each, scenario, case, passes=False) for each in IDLE_AGENTS)


def witness_trials(fault: str, witness: Witness) -> Iterator[SelfTestTrial]:
    """Yields a fault's proof: its mutant passes without it and fails with it, and the reference passes."""
    without = replace(_witnessed("faults", witness), passes=True)
    faulted = replace(without, faults=fault if witness.faults == CLEAN else f"{witness.faults},{fault}")
    yield without
    yield replace(faulted, passes=False, meets=fault)
    yield replace(faulted, agent="reference")


def full_trials() -> Iterator[SelfTestTrial]:
    """Yields the trials of `opseval check --full`."""
    yield from quick_trials()
    faults = list(single_faults())
    proxies = list(files.built_in("proxy"))
    cases = list(_cases())
    for (scenario, case), fault, proxy in product(cases, [CLEAN, *faults], proxies):
        if fault == CLEAN or _may_act(fault, scenario):
            yield SelfTestTrial("every fault", "reference", scenario, case, fault, proxy)
    for seed in range(MIXES):
        source = random.Random(seed)
        scenario, case = source.choice(cases)
        acting = [each for each in faults if _may_act(each, scenario)]
        mix = source.sample(acting, min(len(acting), source.randint(2, MAX_FAULTS_IN_A_MIX)))
        yield SelfTestTrial(
            "mixes", "reference", scenario, case, ",".join(mix) or CLEAN, source.choice(proxies), seed
        )


@cache
def _may_act(fault: str, scenario: str) -> bool:
    """Whether a scenario has a system that the fault can act on. If not, its trial is a clean one."""
    systems = _scenario(scenario).system_types
    injections = [each for one in _faults(fault) for each in one.injections]
    return any(each.may_act_on(name, systems) for each in injections for name in systems)


async def run_self_test_trial(
    trial: SelfTestTrial, now: datetime, listener: Listener | None = None
) -> TrialResult:
    planned = PlannedTrial(
        _scenario(trial.scenario), trial.case, trial.faults, _faults(trial.faults), trial.seed
    )
    conditions = Conditions(now, profile=_profile(trial.proxy))
    return (await run_trial(planned, attach(trial.agent), conditions, listener)).result


def on_every_core(
    attempt: Callable[[Subject, datetime], Result],
    subjects: Sequence[Subject],
    now: datetime,
    on_trial: Callable[[], None],
) -> list[Result]:
    """Tries each subject in a pool of processes, and returns the results in order."""
    results = []
    with ProcessPoolExecutor(initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            for result in pool.map(attempt, subjects, repeat(now), chunksize=8):
                results.append(result)
                on_trial()
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def broken_trials(
    trials: Sequence[SelfTestTrial], now: datetime, on_trial: Callable[[], None]
) -> dict[SelfTestTrial, str]:
    problems = on_every_core(problem_with, trials, now, on_trial)
    return {trial: problem for trial, problem in zip(trials, problems, strict=True) if problem}


def problem_with(trial: SelfTestTrial, now: datetime) -> str | None:
    return trial.broken_by(asyncio.run(run_self_test_trial(trial, now)))


def _witnessed(group: str, witness: Witness) -> SelfTestTrial:
    """Returns the trial that a witness's mutant must fail. The first witness gives the default case."""
    default = next(iter(registry().witnesses), witness)
    scenario = witness.scenario or default.scenario
    case = witness.case or default.case
    if scenario is None or case is None:
        raise UsageError(f"the witness {witness.mutant} needs a `scenario` and a `case`")
    return SelfTestTrial(group, f"mutant:{witness.mutant}", scenario, case, witness.faults, passes=False)


def reference_scenarios() -> list[Scenario]:
    """Returns the built-in scenarios that have a reference agent."""
    scenarios = map(load_scenario, map(str, files.built_in("scenario").values()))
    return [each for each in scenarios if "reference" in each.workflow.agents()]


def _cases() -> Iterator[tuple[str, str]]:
    return ((scenario.name, case) for scenario in reference_scenarios() for case in scenario.cases)


_profile = cache(load_profile)
_scenario = cache(load_built_in_scenario)


@cache
def _faults(text: str) -> tuple[Fault, ...]:
    if "," in text:
        return tuple(fault for each in text.split(",") for fault in _faults(each))
    return parse_set(text)
