from opseval.cli import options


@options.spread
def sweep(
    name: options.ScenarioName,
    run_options: options.RunOptions,
    trial_options: options.TrialOptions,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Try each fault at each operation that the agent performs.

    It learns the operations from clean trials, and then takes about 300 more. --faults names the faults to
    try, each by itself.
    """
    from opseval.cli.running import run_and_report, selection
    from opseval.runs.sweep import sweep_request

    run_and_report(sweep_request(name, selection(trial_options)), run_options, store_options, outputs)
