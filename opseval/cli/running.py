"""What the verbs that run trials share: turns their options into a run, and its result into output."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import typer

from opseval.agents import attach
from opseval.agents.base import Agent
from opseval.cli.options import Choosing, Keeping, Outputs, Staging
from opseval.errors import UsageError
from opseval.models import counted
from opseval.proxy.profile import load_profile
from opseval.reports import outputs
from opseval.reports.progress import meter
from opseval.reports.terminal import print_run
from opseval.reports.text import console, print_json
from opseval.runs.errands import Selection
from opseval.runs.plan import Conditions, parse_now
from opseval.runs.run import Errand, Undertaking
from opseval.runs.stored import Run, open_baseline, open_plan
from opseval.store.store import Store

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def selection(choosing: Choosing) -> Selection:
    return Selection(choosing.faults or (), choosing.case, choosing.systems, choosing.trials, choosing.seed)


def chosen_agent(staging: Staging) -> Agent:
    """An empty one is refused, since it may come from a variable that a pipeline failed to set."""
    return attach("reference" if staging.agent is None else staging.agent)


def run_errand(
    errand: Errand,
    staging: Staging,
    keeping: Keeping,
    wanted: Outputs,
    baseline: str | None = None,
    dry_run: bool = False,
    agent: Agent | None = None,
    keep_passes: float = 1,
) -> NoReturn:
    agent = agent or chosen_agent(staging)
    resumed = open_plan(keeping.resume, keeping.store) if keeping.resume else None
    now = errand.now or (resumed.now if resumed and staging.now is None else parse_now(staging.now))
    profile = load_profile(staging.proxy, staging.pace)
    conditions = Conditions(now, staging.wire, staging.time_limit, profile=profile, keep_passes=keep_passes)
    conditions = replace(conditions, workers=staging.workers, cluster=staging.cluster).suited_to(
        agent, staging.concurrency
    )
    before = open_baseline(baseline, keeping.store, errand.name, resumed) if baseline is not None else None
    undertaking = Undertaking(errand, agent, conditions, baseline=before)
    if dry_run:
        count = undertaking.checked_plan().trial_count
        typer.echo(
            json.dumps({"schema": 1, "trial_count": count}) if wanted.json else counted(count, "trial")
        )
        raise typer.Exit
    finish(undertake(undertaking, keeping, wanted), wanted, agent_was_given=staging.agent is not None)


def undertake(undertaking: Undertaking, keeping: Keeping, wanted: Outputs, *, quietly: bool = False) -> Run:
    conditions = replace(undertaking.conditions, max_usd=keeping.max_usd)
    undertaking = replace(undertaking, conditions=conditions, labels=_labels(keeping.label or ()))
    undertaking.checked_plan()
    store = Store(keeping.store, to_write=True)
    outputs.prepare(wanted.paths)  # once the store exists, so that no report can take its place
    run_id = undertaking.begin(store, store.find(keeping.resume)[0] if keeping.resume else None)
    try:
        with meter(hidden=quietly) as progress:
            return asyncio.run(undertaking.carry_out(store, run_id, progress))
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
