from typing import Annotated

import typer

from opseval.cli import options

Full = Annotated[bool, typer.Option("--full", help="Also run the reference on every fault, and on mixes.")]


def check(full: Full = False, now: options.Now = None, as_json: options.Json = False) -> None:
    """Test the scorer: every check and fault must catch its mutant, and the reference must pass.

    Exit status: 0 all is well, 1 it is not.
    """
    import contextlib
    import tempfile

    from opseval.reports.progress import meter
    from opseval.reports.self_test import print_self_test, summarize
    from opseval.reports.text import console, print_json
    from opseval.runs import self_test
    from opseval.runs.plan import parse_now

    started = parse_now(now)
    # In an empty folder, where no project's file stands in for a built-in one.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        claims = list(self_test.full_claims() if full else self_test.quick_claims())
        with meter() as progress:
            progress.expect(len(claims))
            broken = self_test.broken_claims(claims, started, lambda: progress.advance("Self-test"))
        result = summarize(
            claims, broken, [name for name, each in self_test.single_faults().items() if not each]
        )
    if as_json:
        print_json(result)
    else:
        print_self_test(result, console())
    raise typer.Exit(result.verdict != "pass")
