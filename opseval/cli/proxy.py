import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, TextIO

import typer

from opseval.cli import options
from opseval.core.errors import UsageError

Upstream = Annotated[
    str | None, options.option("upstream", "Your own FHIR server, or any HTTP service.", "URL")
]
SystemFile = Annotated[
    str | None, options.option("system", "A file that describes the upstream, to find duplicates.", "FILE")
]
Port = Annotated[
    int, options.option("port", "To listen on, at 127.0.0.1. 0 picks a free one.", "N", min=0, max=65535)
]
Record = Annotated[
    Path | None, options.option("record", "Write all traffic to a new file, with its bodies.", "FILE")
]


def proxy(
    upstream: Upstream = None,
    faults: options.Faults = None,
    profile: options.Proxy = "default",
    pace: options.Pace = None,
    seed: options.Seed = 0,
    port: Port = 0,
    record: Record = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
    system: SystemFile = None,
) -> None:
    """Put faults in front of your own server, and report on its clients' conduct.

    It prints its URL, shows traffic until Ctrl-C or --time-limit, and exits 0, 1 for bad conduct, or 3 if a
    fault never fired.
    """
    import uvloop

    from opseval.cli.running import EXIT_STATUS
    from opseval.core import files
    from opseval.core.cells import CLEAN
    from opseval.core.described_systems import load_system
    from opseval.core.variables import with_variables
    from opseval.faults.catalogue import parse_set
    from opseval.proxy.profile import load_profile
    from opseval.reports.text import console, print_json
    from opseval.reports.traffic import LiveView, print_conduct, summarize
    from opseval.runs.standalone_proxy import StandaloneProxy, parse_upstream

    if len(faults or ()) > 1:
        raise UsageError("proxy takes one set of faults; join them with commas in one --faults")
    settings = load_profile(profile, pace)
    system_type = load_system(files.find("system", system)) if system else None
    if system_type and system_type.upstream and not upstream:
        upstream = with_variables(system_type.upstream, f"the system {system_type.name}")
    fault_set = parse_set(faults[0] if faults else CLEAN)
    standalone = StandaloneProxy(
        parse_upstream(upstream or settings.upstream), fault_set, settings, system_type
    )
    with _create(record) if record else nullcontext() as file:
        uvloop.run(standalone.run(LiveView(standalone, as_json), port, seed, time_limit, file))
    report = summarize(standalone)
    if as_json:
        print_json(report)
    else:
        print_conduct(report, console())
    raise typer.Exit(EXIT_STATUS[report.verdict])


def _create(path: Path) -> TextIO:
    """Opens a new file that only its owner can read."""
    try:
        return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8")
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}; name a new file") from None
