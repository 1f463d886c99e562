"""Runs a plan with progress on stderr, prints its result, and exits with its status."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from opseval.agents.base import Agent
from opseval.reports.terminal import print_run
from opseval.reports.text import console
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.runs.run import Run, run_plan

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


@contextmanager
def progress(trials: int) -> Iterator[Callable[[], None]]:
    errors = console(stderr=True)
    columns = ("Running trials", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as shown:
        bar = shown.add_task("", total=trials)
        yield lambda: shown.advance(bar)


def run_with_progress(plan: Sequence[PlannedTrial], agent: Agent, conditions: Conditions) -> Run:
    with progress(len(plan)) as advance:
        return asyncio.run(run_plan(plan, agent, conditions, on_trial=lambda _: advance()))


def finish(run: Run, as_json: bool, *, agent_was_given: bool = True) -> None:
    if as_json:
        typer.echo(json.dumps(run.result.model_dump(mode="json")))
    else:
        print_run(run, console(), agent_was_given=agent_was_given)
    raise typer.Exit(EXIT_STATUS[run.result.verdict])
