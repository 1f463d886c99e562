"""Runs a plan's trials concurrently, and gives the run its verdict."""

import asyncio
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from opseval.agents.base import Agent
from opseval.errors import UsageError
from opseval.proxy.sockets import Listener, listen
from opseval.results import AXES, RunResult
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.runs.trial import Trial, run_trial
from opseval.scoreboards.statistics import estimate
from opseval.systems import warm_up

ERROR_RERUNS = 2


@dataclass(frozen=True)
class Run:
    result: RunResult
    trials: tuple[Trial, ...]
    delays_were_cut: bool = False


async def run_plan(
    plan: Sequence[PlannedTrial],
    agent: Agent,
    conditions: Conditions,
    *,
    reruns: int = ERROR_RERUNS,
    on_trial: Callable[[Trial], None] = lambda _: None,
) -> Run:
    warm_up()
    finished: dict[int, Trial] = {}
    waiting = enumerate(plan)

    async def work(listener: Listener | None) -> None:
        for place, planned in waiting:
            for _ in range(1 + reruns):
                trial = await run_trial(planned, agent, conditions, listener)
                if trial.result.verdict != "error":
                    break
            # A history is kept only as the proof of a finding.
            finished[place] = trial if trial.result.findings else replace(trial, history=())
            on_trial(trial)

    in_memory = conditions.wire == "memory" and agent.is_built_in and not conditions.profile.toxiproxy
    async with nullcontext() if in_memory else listen(toxiproxy=conditions.profile.toxiproxy) as listener:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(conditions.concurrency, len(plan))):
                    group.create_task(work(listener))
        except* UsageError as errors:
            raise errors.exceptions[0] from None
    trials = tuple(finished[place] for place in sorted(finished))
    effects = {each.effect_name for planned in plan for fault in planned.faults for each in fault.injections}
    cut = conditions.profile.pace == "fast" and not in_memory and not effects.isdisjoint(("delay", "drip"))
    return Run(summarize(agent.name, conditions, trials), trials, cut)


def summarize(agent: str, conditions: Conditions, trials: Sequence[Trial]) -> RunResult:
    results = tuple(trial.result for trial in trials)
    doubts = tuple(_doubts(trials))
    scenario = trials[0].planned.scenario
    failed = any(each.verdict == "fail" for each in results)
    return RunResult(
        run=secrets.token_hex(6),
        agent=agent,
        now=conditions.now,
        proxy=conditions.profile.name,
        pace=conditions.profile.pace,
        verdict="fail" if failed else "inconclusive" if doubts else "pass",
        doubts=doubts,
        left_out=tuple(filter(scenario.lacks, scenario.cases)),
        axes={axis: estimate(each.axes[axis] for each in results) for axis in AXES},
        trials=results,
    )


def _doubts(trials: Sequence[Trial]) -> Iterator[str]:
    if errors := sum(trial.result.verdict == "error" for trial in trials):
        yield f"{errors} of {len(trials)} trials ended in an error that was not the agent's."
    asked: dict[str, None] = {}
    met: set[str] = set()
    for trial in trials:
        fired = {each.name for each in trial.result.faults if each.fired}
        asked.update(dict.fromkeys(fault.asked_as for fault in trial.planned.faults))
        met.update(fault.asked_as for fault in trial.planned.faults if fault.name in fired)
    yield from (
        f"The fault {name} fired in no trial: the agent never met it." for name in asked if name not in met
    )
