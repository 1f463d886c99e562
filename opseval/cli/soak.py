import secrets
from typing import Annotated

from opseval.cli import options
from opseval.cli.gate import Scoreboard
from opseval.core.errors import UsageError

DEFAULT_TRIALS = 1000
Trials = Annotated[
    int | None,
    options.option(
        "trials",
        f"How many, in all. [default: {DEFAULT_TRIALS:,}, with no --duration]",
        "N",
        min=1,
        max=10**9,
    ),
]
Duration = Annotated[
    float | None, options.duration("duration", "Start no trial after this long, such as 8h.", "s")
]
Seed = Annotated[int | None, options.option("seed", "It decides every trial. [default: a fresh one]", "N")]


@options.spread
def soak(
    scoreboard: Scoreboard = "nightly",
    *,
    trials: Trials = None,
    duration: Duration = None,
    seed: Seed = None,
    faults: options.Faults = None,
    case: options.Case = None,
    systems: options.Systems = None,
    keep_passes: options.KeepPasses = 1,
    dry_run: options.DryRun = False,
    run_options: options.RunOptions,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Run random mixes of a scoreboard's faults, and group the failures by cause.

    --faults takes the place of each row's own. The scoreboard's thresholds give the verdict. Exit status: 0
    pass, 1 the agent failed, 2 bad usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.cli.running import run_and_report
    from opseval.runs.requests import Selection
    from opseval.runs.soak import soak_request
    from opseval.runs.stored import open_plan
    from opseval.store.plans import SoakPlan

    if duration == 0:
        raise UsageError("--duration is 0; write it like 90s, 30m or 8h")
    if dry_run and duration:
        raise UsageError("a soak with --duration has no count of trials to print; leave one of them out")
    if seed is None:
        resumed = open_plan(store_options.resume, store_options.store).soak if store_options.resume else None
        seed = resumed.seed if resumed else secrets.randbelow(10**9)
    plan = SoakPlan(seed=seed, trials=trials or (None if duration else DEFAULT_TRIALS), seconds=duration)
    run_request = soak_request(scoreboard, Selection(faults or (), case, systems), plan)
    run_and_report(run_request, run_options, store_options, outputs, dry_run=dry_run, keep_passes=keep_passes)
