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
    staging: options.Staging,
    choosing: options.Choosing,
    keeping: options.Keeping,
    outputs: options.Outputs,
) -> None:
    """Run a scoreboard and judge it, alone or against a baseline.

    --faults and --trials take the place of each row's own. Exit status: 0 pass, 1 the agent failed, 2 bad
    usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.cli.running import run_errand, selection
    from opseval.runs.errands import gate_errand

    run_errand(gate_errand(scoreboard, selection(choosing)), staging, keeping, outputs, baseline, dry_run)
