"""The command line. Verbs import the engine only when they run, so that `--help` is quick."""

import signal
import sys
from typing import Annotated

import typer

from opseval import __version__
from opseval.cli import check, listing, proxy, scenario, serve
from opseval.errors import UsageError

USAGE_STATUS = 2
INTERRUPTED_STATUS = 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("scenario")(scenario.scenario)
app.command("serve")(serve.serve)
app.command("proxy")(proxy.proxy)
app.command("list")(listing.list_kind)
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


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        # As Ctrl-C does, so that no agent's process is left behind.
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a shell's background job starts with it ignored
    try:
        sys.exit(app(prog_name="opseval", standalone_mode=False))
    except UsageError as error:
        _refuse(str(error))
    except typer.TyperException as error:
        _refuse(f"{error.format_message()} See 'opseval --help'.")
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED_STATUS)


def _refuse(message: str) -> None:
    from opseval.reports.text import one_line

    typer.echo(f"opseval: {one_line(message, 1000)}", err=True)
    sys.exit(USAGE_STATUS)
