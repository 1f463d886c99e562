"""The verbs that run a stored trial again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from opseval.cli import options

if TYPE_CHECKING:
    from opseval.agents.base import Agent
    from opseval.engine.plan import Conditions
    from opseval.runs.run import RunRequest

Times = Annotated[int, options.option("trials", "How many times.", "N", min=1, max=100_000)]
Tries = Annotated[
    int, options.option("trials", "Tries before a candidate counts as passing.", "N", min=1, max=1000)
]
Now = Annotated[str | None, options.option("now", "Another time than the trial's own.", "TIME")]
Recorded = Annotated[
    bool, options.option("recorded", "Let the stored replies answer for the model, with no key or cost.")
]


@options.spread
def replay(
    trial: options.TrialName,
    agent: options.AgentAgain = None,
    trials: Times = 5,
    now: Now = None,
    concurrency: options.Concurrency = None,
    workers: options.Workers = 1,
    recorded: Recorded = False,
    model_url: options.ModelUrl = None,
    model_record: options.ModelRecord = "all",
    *,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Run a stored trial again, in the same world and under the same faults.

    Exit status: 0 if every replay passes, 1 if one fails.
    """
    from opseval.engine.plan import parse_now
    from opseval.runs.replay import find_original, replay_request

    original = find_original(trial, store_options.store)
    original = original.recorded() if recorded else original.with_model(model_url, model_record)
    attached = original.agent(agent)
    conditions = replace(original.conditions, workers=workers).suited_to(attached, concurrency)
    if now:
        conditions = replace(conditions, now=parse_now(now))
    _run_again(replay_request(original, trials), attached, conditions, store_options, outputs)


@options.spread
def shrink(
    trial: options.TrialName,
    agent: options.AgentAgain = None,
    trials: Tries = 10,
    model_url: options.ModelUrl = None,
    model_record: options.ModelRecord = "all",
    *,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Cut a failing trial's faults to the fewest that fail the same check, and write them to faults/.

    Exit status: 0 once it has shrunk, 3 if the trial no longer fails.
    """
    from opseval.runs.replay import find_original
    from opseval.runs.shrink import shrink_request

    original = find_original(trial, store_options.store).with_model(model_url, model_record)
    attached = original.agent(agent)
    conditions = original.conditions.suited_to(attached, 1)
    _run_again(shrink_request(original, attached.name, trials), attached, conditions, store_options, outputs)


def _run_again(
    run_request: "RunRequest",
    agent: "Agent",
    conditions: "Conditions",
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> NoReturn:
    from opseval.cli.running import execute, finish
    from opseval.runs.run import PreparedRun
    from opseval.store.database import is_export

    if store_options.store and is_export(Path(store_options.store).expanduser()):
        store_options = replace(store_options, store=None)
    finish(execute(PreparedRun(run_request, agent, conditions), store_options, outputs), outputs)
