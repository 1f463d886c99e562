"""What the verbs that run trials share: turns their options into a run, and its result into output."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import typer

from opseval.agents import attach, attach_team
from opseval.agents.base import Agent
from opseval.cli.options import Outputs, RunOptions, StoreOptions, TrialOptions
from opseval.core.config import load_config
from opseval.core.errors import UsageError
from opseval.core.models import counted
from opseval.engine.plan import Conditions, parse_now
from opseval.proxy.model.access import model_access
from opseval.proxy.profile import load_profile
from opseval.reports import outputs
from opseval.reports.progress import meter
from opseval.reports.terminal import print_run
from opseval.reports.text import console, one_line, print_json
from opseval.runs.requests import Selection
from opseval.runs.run import PreparedRun, RunRequest
from opseval.runs.stored import Run, open_baseline, open_plan
from opseval.store.store import Store

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def selection(trial_options: TrialOptions) -> Selection:
    return Selection(
        trial_options.faults or (),
        trial_options.case,
        trial_options.systems,
        trial_options.trials,
        trial_options.seed,
    )


def chosen_agent(run_options: RunOptions) -> Agent:
    """Returns the agent that --agent names, or else the reference.

    An empty name is refused, since it may come from a variable that a pipeline failed to set.
    """
    name = "reference" if run_options.agent is None else run_options.agent
    return attach(name, is_model_proxied=run_options.model_url is not None)


def _agent_for(run_request: RunRequest, run_options: RunOptions) -> Agent:
    """Returns the chosen agent, or a team if a scoreboard's rows name agents of their own."""
    if not run_request.agents:
        return chosen_agent(run_options)
    default = "reference" if run_options.agent is None else run_options.agent
    scenarios = (each.cell[0] for each in run_request.trials)
    names = {each: run_request.agents.get(each, default) for each in scenarios}
    return attach_team(names, is_model_proxied=run_options.model_url is not None)


def run_and_report(
    run_request: RunRequest,
    run_options: RunOptions,
    store_options: StoreOptions,
    wanted: Outputs,
    baseline: str | None = None,
    dry_run: bool = False,
    agent: Agent | None = None,
    keep_passes: float = 1,
) -> NoReturn:
    """Runs a request under the options, reports on it, and exits with its status."""
    agent = agent or _agent_for(run_request, run_options)
    resumed = open_plan(store_options.resume, store_options.store) if store_options.resume else None
    if run_request.now:
        now = run_request.now
    elif resumed and run_options.now is None:
        now = resumed.now
    else:
        now = parse_now(run_options.now)
    conditions = Conditions(
        now,
        run_options.wire,
        run_options.time_limit,
        profile=load_profile(run_options.proxy, run_options.pace),
        workers=run_options.workers,
        cluster=run_options.cluster,
        keep_passes=keep_passes,
        model=model_access(run_options.model_url, load_config().prices, run_options.model_record),
    ).suited_to(agent, run_options.concurrency)
    before = None
    if baseline is not None:
        before = open_baseline(baseline, store_options.store, run_request.name, resumed)
    prepared = PreparedRun(run_request, agent, conditions, baseline=before)
    if dry_run:
        count = prepared.checked_plan().trial_count
        typer.echo(
            json.dumps({"schema": 1, "trial_count": count}) if wanted.json else counted(count, "trial")
        )
        raise typer.Exit
    agent_was_given = run_options.agent is not None or all(
        each.cell[0] in run_request.agents for each in run_request.trials
    )
    finish(execute(prepared, store_options, wanted), wanted, agent_was_given=agent_was_given)


def execute(
    prepared: PreparedRun, store_options: StoreOptions, wanted: Outputs, *, quietly: bool = False
) -> Run:
    """Begins or resumes a run in the store, and runs it with a progress meter."""
    conditions = replace(
        prepared.conditions, max_usd=store_options.max_usd, fails_fast=store_options.fail_fast
    )
    prepared = replace(prepared, conditions=conditions, labels=_labels(store_options.label or ()))
    prepared.checked_plan()
    for note in prepared.warnings():
        typer.echo(one_line(note, 1000), err=True)
    store = Store(store_options.store, to_write=True)
    outputs.prepare(wanted.paths)  # once the store exists, so that no report can take its place
    run_id = prepared.begin(store, store.find(store_options.resume)[0] if store_options.resume else None)
    try:
        with meter(hidden=quietly) as progress:
            return asyncio.run(prepared.execute(store, run_id, progress))
    except KeyboardInterrupt:
        if kept := store.listed(run_id=run_id)[0].trial_count:
            advice = f"To continue, repeat the command with --resume {run_id}"
            typer.echo(f"Interrupted, with {counted(kept, 'finished trial')} kept. {advice}", err=True)
        raise


def report(run: Run, wanted: Outputs, *, agent_was_given: bool = True) -> None:
    if wanted.json:
        print_json(run.result)
    else:
        print_run(run, console(), agent_was_given=agent_was_given)
    outputs.write(run, wanted.paths)


def finish(run: Run, wanted: Outputs, *, agent_was_given: bool = True) -> NoReturn:
    """Reports a verdict that has just been given, and exits with its status."""
    report(run, wanted, agent_was_given=agent_was_given)
    try:
        outputs.add_to_job_summary(run)
    except OSError as error:
        typer.echo(f"opseval: can't add to GITHUB_STEP_SUMMARY: {error.strerror}", err=True)
    raise typer.Exit(0 if run.result.shrunk else EXIT_STATUS[run.result.verdict])


def _labels(texts: Sequence[str]) -> dict[str, str]:
    labels = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals) or key in labels:
            raise UsageError(f"can't read --label {text!r}; write KEY=VALUE, with each key once")
        labels[key] = value
    return labels
