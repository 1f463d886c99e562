from typing import Annotated

import typer

from opseval.cli import options
from opseval.core.errors import UsageError

Name = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="A run, a trial, `last`, or an exported file.")
]
Rescore = Annotated[bool, typer.Option("--rescore", help="Score the stored histories again, with no agent.")]


@options.spread
def show(
    name: Name = None, rescore: Rescore = False, store: options.Store = None, *, outputs: options.Outputs
) -> None:
    """List the stored runs, or show a run or a trial's timeline."""
    from opseval.cli.running import report
    from opseval.reports.outputs import prepare, write
    from opseval.reports.terminal import print_runs, print_trial
    from opseval.reports.text import console, print_json
    from opseval.runs import stored
    from opseval.store.store import Store

    if name is None:
        if rescore or outputs.paths:
            raise UsageError("name the run to report on, or give `last`")
        runs = Store(store).listed()
        if outputs.json:
            print_json(runs)
        else:
            print_runs(runs, console())
        return
    prepare(outputs.paths)
    found, run_id, trial_id = stored.locate(name, store)
    run = stored.load_run(found, run_id)
    if rescore:
        run = stored.rescore(run)
    if trial_id is None:
        report(run, outputs)
        return
    if outputs.json:
        evidence = run.evidence(trial_id).model_dump(mode="json", exclude={"key"})
        print_json({"schema": 1, "run": run_id} | run.trial(trial_id).model_dump(mode="json") | evidence)
    else:
        print_trial(run, run.trial(trial_id), console())
    write(run, outputs.paths)
