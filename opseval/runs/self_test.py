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

from opseval import files
from opseval.agents import attach
from opseval.faults.catalogue import CLEAN, parse_set, read_file
from opseval.faults.fault import Fault
from opseval.proxy.profile import load_profile
from opseval.proxy.sockets import Listener
from opseval.reference.mutants import LAZY, MUTANTS
from opseval.results import TrialResult
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.runs.trial import run_trial
from opseval.scoring.checks import CHECKS
from opseval.witness import Witness
from opseval.workflows.scenario_file import load_scenario

MIXES = 2000
MAX_FAULTS_IN_A_MIX = 4

Subject = TypeVar("Subject")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Claim:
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
        checks = ", ".join(dict.fromkeys(each.check for each in result.findings))
        if result.error:
            return f"an error: {result.error}"
        if self.passes and (result.verdict != "pass" or checks):
            # Ids differ in each trial, so a replay may not show it again.
            detail = f": {first.message} Found: {first.actual}" if (first := result.main_finding) else ""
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
    contents = {name: read_file(path)[0] for name, path in files.built_in("fault").items()}
    return {name: each.witness for name, each in contents.items() if each.injections}


def quick_claims() -> Iterator[Claim]:
    for check in CHECKS:
        assert check.witness
        failing = _witnessed("checks", check.witness)
        yield replace(failing, finds=check.name)
        yield replace(failing, agent="reference", passes=True)
    for name, witness in single_faults().items():
        yield from witness_claims(name, witness) if witness else ()
    for name, (_, kind) in MUTANTS.items():
        if caught_in := getattr(kind, "caught_in", None):
            scenario, case, finds, *faults = caught_in
            yield Claim(
                "mistakes",
                f"mutant:{name}",
                scenario,
                case,
                ",".join(faults) or CLEAN,
                passes=False,
                finds=finds,
            )
    for scenario, case in _cases():
        yield Claim("clean cases", "reference", scenario, case)
        yield from (Claim("not trying", f"mutant:{each}", scenario, case, passes=False) for each in LAZY)


def witness_claims(fault: str, witness: Witness) -> Iterator[Claim]:
    without = replace(_witnessed("faults", witness), passes=True)
    faulted = replace(without, faults=fault if witness.faults == CLEAN else f"{witness.faults},{fault}")
    yield without
    yield replace(faulted, passes=False, meets=fault)
    yield replace(faulted, agent="reference")


def full_claims() -> Iterator[Claim]:
    yield from quick_claims()
    faults, proxies, cases = list(single_faults()), list(files.built_in("proxy")), list(_cases())
    for (scenario, case), fault, proxy in product(cases, [CLEAN, *faults], proxies):
        yield Claim("every fault", "reference", scenario, case, fault, proxy)
    for seed in range(MIXES):
        source = random.Random(seed)
        mix = source.sample(faults, source.randint(2, MAX_FAULTS_IN_A_MIX))
        yield Claim("mixes", "reference", *source.choice(cases), ",".join(mix), source.choice(proxies), seed)


async def try_claim(claim: Claim, now: datetime, listener: Listener | None = None) -> TrialResult:
    planned = PlannedTrial(
        _scenario(claim.scenario), claim.case, claim.faults, _faults(claim.faults), claim.seed
    )
    conditions = Conditions(now, profile=_profile(claim.proxy))
    return (await run_trial(planned, attach(claim.agent), conditions, listener)).result


def on_every_core(
    attempt: Callable[[Subject, datetime], Result],
    subjects: Sequence[Subject],
    now: datetime,
    on_trial: Callable[[], None],
) -> list[Result]:
    """What comes of trying each subject, in their order."""
    results = []
    with ProcessPoolExecutor(initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            for result in pool.map(attempt, subjects, repeat(now), chunksize=8):
                results.append(result)
                on_trial()
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def broken_claims(claims: Sequence[Claim], now: datetime, on_trial: Callable[[], None]) -> dict[Claim, str]:
    problems = on_every_core(problem_with, claims, now, on_trial)
    return {claim: problem for claim, problem in zip(claims, problems, strict=True) if problem}


def problem_with(claim: Claim, now: datetime) -> str | None:
    return claim.broken_by(asyncio.run(try_claim(claim, now)))


def _witnessed(group: str, witness: Witness) -> Claim:
    return Claim(
        group, f"mutant:{witness.mutant}", witness.scenario, witness.case, witness.faults, passes=False
    )


def _cases() -> Iterator[tuple[str, str]]:
    return ((name, case) for name in files.built_in("scenario") for case in _scenario(name).cases)


_scenario = cache(load_scenario)
_profile = cache(load_profile)


@cache
def _faults(text: str) -> tuple[Fault, ...]:
    if "," in text:
        return tuple(fault for each in text.split(",") for fault in _faults(each))
    return parse_set(text)
