from opseval.cli import options


@options.spread
def sweep(
    name: options.ScenarioName,
    staging: options.Staging,
    choosing: options.Choosing,
    keeping: options.Keeping,
    outputs: options.Outputs,
) -> None:
    """Try each fault at each operation that the agent performs.

    It learns the operations from clean trials, and then takes about 300 more. --faults names the faults to
    try, each by itself.
    """
    from opseval.cli.running import run_errand, selection
    from opseval.runs.sweep import sweep_errand

    run_errand(sweep_errand(name, selection(choosing)), staging, keeping, outputs)
