from opseval.cli import options


@options.spread
def scenario(
    name: options.ScenarioName,
    run_options: options.RunOptions,
    trial_options: options.TrialOptions,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
    dry_run: options.DryRun = False,
) -> None:
    """Run an agent through a scenario, and score it on five axes.

    Exit status: 0 pass, 1 the agent failed, 2 bad usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.cli.running import run_and_report, selection
    from opseval.runs.requests import scenario_request

    run_and_report(
        scenario_request(name, selection(trial_options)), run_options, store_options, outputs, dry_run=dry_run
    )
