from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from opseval.cli import options
from opseval.core.errors import UsageError

if TYPE_CHECKING:
    from opseval.core.task import Task


@options.spread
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
    model_url: options.ModelUrl = None,
    model_record: options.ModelRecord = "all",
    label: options.Labels = None,
    store: options.Store = None,
    *,
    outputs: options.Outputs,
) -> None:
    """Hold one world open, to explore by hand or to debug an agent.

    It serves the scenario's first case unless you name one, and scores when a report arrives. With --json,
    the first line is the task and the second is the result.
    """
    from opseval.agents.manual import ManualAgent
    from opseval.agents.settings import AgentTable
    from opseval.cli.running import execute, finish
    from opseval.core.config import load_config
    from opseval.engine.plan import Conditions, parse_now
    from opseval.proxy.model.access import model_access
    from opseval.proxy.profile import load_profile
    from opseval.reports.text import console, print_json
    from opseval.reports.welcome import welcome
    from opseval.runs.requests import Selection, scenario_request
    from opseval.runs.run import PreparedRun

    def announce(task: "Task", path: Path) -> AbstractContextManager[object]:
        if outputs.json:
            print_json(task)
            return nullcontext()
        return welcome(console(), task, path)

    run_request = scenario_request(name, Selection(faults or (), case, systems, first_seed=seed), "serve")
    trials = [each for each in run_request.trials if case or each.case == run_request.trials[0].case]
    if len(trials) > 1:
        raise UsageError("serve holds one world; give one --case and one --faults")
    conditions = Conditions(parse_now(now), "socket", time_limit, profile=load_profile(proxy, pace), reruns=0)
    agent = ManualAgent(announce)
    config = load_config()
    conditions = replace(conditions, model=model_access(model_url, config.prices, model_record))
    for agent_name in config.agents:  # the project's default agent lends its fixed accounts
        if agent_name.lower() == str(config.flags.get("agent")).lower():
            agent.accounts = AgentTable(config, agent_name).accounts()
    prepared = PreparedRun(replace(run_request, trials=trials), agent, conditions.suited_to(agent, 1))
    finish(execute(prepared, options.StoreOptions(label=label, store=store), outputs, quietly=True), outputs)
