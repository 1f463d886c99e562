from pathlib import Path
from typing import Annotated

import typer

from opseval.cli import options
from opseval.core.errors import UsageError

STATUS_OF_VERDICT = {"pass": 0, "fail": 1, "invalid": 2}

Files = Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Your files, or their folder.")]
Full = Annotated[
    bool, typer.Option("--full", help="Also run the reference on every fault, on mixes, and with changes.")
]


def check(
    context: typer.Context,
    paths: Files = None,
    full: Full = False,
    now: options.Now = None,
    as_json: options.Json = False,
) -> None:
    """Validate your files, and prove that they can be passed and failed. With none, test the scorer itself.

    Exit status: 0 all is well, 1 a proof failed, 2 a file is invalid.
    """
    if paths and full:
        raise UsageError("--full is for the scorer's own test, which takes no file")
    raise typer.Exit(_check_files(paths, context, now, as_json) if paths else _self_test(full, now, as_json))


def _check_files(paths: list[Path], context: typer.Context, now: str | None, as_json: bool) -> int:
    from opseval.cli.defaults import flag_defaults
    from opseval.cli.named_defaults import mistakes_in_defaults
    from opseval.core.config import Config
    from opseval.engine.plan import parse_now
    from opseval.reports import file_checks
    from opseval.reports.text import console, print_json
    from opseval.self_test.file_checks import check_file, files_in

    def check_flags(config: Config) -> None:
        flag_defaults(config, context.parent or context)
        for _, with_line in mistakes_in_defaults(config):
            raise with_line

    started = parse_now(now)
    checks = []
    for path in list(files_in(paths)):
        checked = check_file(path, started, check_flags)
        checks.append(checked)
        if not as_json:
            file_checks.print_check(checked, console(stderr=checked.verdict == "invalid"))
    if as_json:
        print_json(file_checks.as_json(checks))
    return max(STATUS_OF_VERDICT[each.verdict] for each in checks)


def _self_test(full: bool, now: str | None, as_json: bool) -> int:
    import contextlib
    import functools
    import tempfile

    from opseval.engine.plan import parse_now
    from opseval.reports.progress import meter
    from opseval.reports.self_test import print_self_test, summarize
    from opseval.reports.text import console, print_json
    from opseval.self_test import trials
    from opseval.self_test.changes import all_changes, try_change

    started = parse_now(now)
    # In an empty folder, where no project's file stands in for a built-in one.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        planned = list(trials.full_trials() if full else trials.quick_trials())
        changes = all_changes(started) if full else []
        with meter() as progress:
            progress.expect(len(planned) + len(changes))
            advance = functools.partial(progress.advance, "Self-test")
            broken = trials.broken_trials(planned, started, advance)
            tried = trials.on_every_core(try_change, changes, started, advance)
        unwitnessed = trials.unwitnessed_faults()
        result = summarize(planned, broken, unwitnessed, list(zip(changes, tried, strict=True)))
    if as_json:
        print_json(result)
    else:
        print_self_test(result, console())
    return STATUS_OF_VERDICT[result.verdict]
