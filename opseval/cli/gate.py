from typing import Annotated

import typer

from opseval.cli import options

Scoreboard = Annotated[
    str, typer.Argument(metavar="[SCOREBOARD]", help="A scoreboard's name, or a YAML file.")
]


@options.spread
def gate(
    scoreboard: Scoreboard = "smoke",
    *,
    baseline: options.Baseline = None,
    dry_run: options.DryRun = False,
    run_options: options.RunOptions,
    trial_options: options.TrialOptions,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Run a scoreboard and judge it, alone or against a baseline.

    --faults and --trials take the place of each row's own. Exit status: 0 pass, 1 the agent failed, 2 bad
    usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.cli.running import run_and_report, selection
    from opseval.runs.requests import gate_request

    run_and_report(
        gate_request(scoreboard, selection(trial_options)),
        run_options,
        store_options,
        outputs,
        baseline,
        dry_run,
    )
