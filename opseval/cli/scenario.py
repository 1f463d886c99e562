from opseval.cli import options


@options.spread
def scenario(
    name: options.ScenarioName,
    staging: options.Staging,
    choosing: options.Choosing,
    keeping: options.Keeping,
    outputs: options.Outputs,
    dry_run: options.DryRun = False,
) -> None:
    """Run an agent through a scenario, and score it on five axes.

    Exit status: 0 pass, 1 the agent failed, 2 bad usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.cli.running import run_errand, selection
    from opseval.runs.errands import scenario_errand

    run_errand(scenario_errand(name, selection(choosing)), staging, keeping, outputs, dry_run=dry_run)
