"""The command line. Verbs import the engine only when they run, so that `--help` is quick."""

import importlib
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from opseval import __version__
from opseval.cli import (
    again,
    check,
    compare,
    gate,
    init,
    listing,
    proxy,
    prune,
    scenario,
    serve,
    show,
    soak,
    sweep,
    view,
)
from opseval.cli.stale_reports import remove_stale_named_in
from opseval.core.errors import Inconclusive, UsageError
from opseval.core.process import take_over

USAGE_STATUS = 2
INCONCLUSIVE_STATUS = 3
INTERRUPTED_STATUS = 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("scenario")(scenario.scenario)
app.command("gate")(gate.gate)
app.command("sweep")(sweep.sweep)
app.command("soak")(soak.soak)
for path in sorted(Path(__file__).parent.parent.glob("*/verbs.py")):  # of the bundled plug-ins
    for name, verb in importlib.import_module(f"opseval.{path.parent.name}.verbs").VERBS.items():
        app.command(name)(verb)
app.command("show")(show.show)
app.command("view")(view.view)
app.command("replay")(again.replay)
app.command("shrink")(again.shrink)
app.command("compare")(compare.compare)
app.command("prune")(prune.prune)
app.command("serve")(serve.serve)
app.command("proxy")(proxy.proxy)
app.command("list")(listing.list_kind)
app.command("init")(init.init)
app.command("check")(check.check)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Finds out what a healthcare agent does when the systems around it misbehave.

    Start with: opseval scenario prior-auth --faults timeout,401
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"opseval {__version__}" if version else context.get_help())
        raise typer.Exit
    if Path("opseval.toml").exists():  # asked first, since reading it would slow every --help
        from opseval.cli.defaults import flag_defaults
        from opseval.core.config import load_config

        try:
            context.default_map = flag_defaults(load_config(), context)
        except UsageError:
            remove_stale_named_in(sys.argv[1:])
            raise


def main() -> None:
    take_over()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(prog_name="opseval", standalone_mode=False))
    except UsageError as error:
        _exit_with_error(_with_its_line(str(error)))
    except typer.TyperException as error:
        remove_stale_named_in(sys.argv[1:])
        _exit_with_error(f"{error.format_message()} See 'opseval --help'.")
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED_STATUS)
    except Inconclusive as error:
        _exit_with_error(str(error), INCONCLUSIVE_STATUS)
    except Exception:  # Python's own status, 1, would blame the agent.
        traceback.print_exc()
        _exit_with_error(
            "that is an error in opseval, or in what it runs on, and not the agent's", INCONCLUSIVE_STATUS
        )


def _with_its_line(message: str) -> str:
    """Returns a mistake's message, with its line if it comes from a default in opseval.toml."""
    if not Path("opseval.toml").exists():
        return message
    from opseval.cli.named_defaults import mistakes_in_defaults
    from opseval.core.config import load_config

    with suppress(UsageError):
        for as_met, with_line in mistakes_in_defaults(load_config()):
            if str(as_met).partition(";")[0] == message.partition(";")[0]:
                return str(with_line)
    return message


def _exit_with_error(message: str, status: int = USAGE_STATUS) -> None:
    from opseval.reports.text import one_line

    typer.echo(f"opseval: {one_line(message, 1000)}", err=True)
    sys.exit(status)
