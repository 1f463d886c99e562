from typing import Annotated

import typer

from opseval.cli import options

Before = Annotated[str, typer.Argument(metavar="A", help="The baseline: a run, or an exported file.")]
After = Annotated[str, typer.Argument(metavar="B", help="The run to judge against it.")]


@options.spread
def compare(before: Before, after: After, store: options.Store = None, *, outputs: options.Outputs) -> None:
    """Compare two runs, trial by trial.

    Exit status: 0 no regression, 1 a regression or newly unsafe, 3 inconclusive.
    """
    from opseval.cli.running import finish
    from opseval.reports.outputs import prepare
    from opseval.runs.pairing import compare_runs
    from opseval.runs.stored import open_run

    prepare(outputs.paths)
    finish(compare_runs(open_run(before, store), open_run(after, store)), outputs)
