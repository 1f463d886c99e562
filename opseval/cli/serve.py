import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from opseval.cli import options
from opseval.errors import UsageError

if TYPE_CHECKING:
    from opseval.task import Task


def serve(
    name: options.ScenarioName,
    faults: options.Faults = None,
    case: options.Case = None,
    systems: options.Systems = None,
    seed: options.Seed = 0,
    now: options.Now = None,
    proxy: options.Proxy = "default",
    pace: options.Pace = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
) -> None:
    """Hold one world open, to explore by hand or to debug an agent.

    It serves the scenario's first case unless you name one, and scores when a report arrives. With --json,
    the first line is the task and the second is the result.
    """
    import asyncio

    from opseval.agents.visitor import Visitor
    from opseval.cli.running import finish
    from opseval.proxy.profile import load_profile
    from opseval.reports.text import console
    from opseval.reports.welcome import welcome
    from opseval.runs.plan import Conditions, parse_now, plan_trials
    from opseval.runs.run import run_plan
    from opseval.workflows.scenario import load_scenario

    def announce(task: "Task", path: Path) -> AbstractContextManager[object]:
        if as_json:
            typer.echo(json.dumps(task.model_dump(mode="json")))
            return nullcontext()
        return welcome(console(), task, path)

    scenario = load_scenario(name).offering(systems)
    plan = plan_trials(
        scenario, case or min(scenario.cases, key=lambda each: bool(scenario.lacks(each))), faults or (), seed
    )
    if len(plan) > 1:
        raise UsageError("serve holds one world; give one --case and one --faults")
    conditions = Conditions(parse_now(now), time_limit_seconds=time_limit, profile=load_profile(proxy, pace))
    finish(asyncio.run(run_plan(plan, Visitor(announce), conditions, reruns=0)), as_json)
