"""What `opseval proxy` shows: a line for each request, and a conduct report at the end.

A query may hold a real person's data, so only its names are shown.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import Literal

from rich.console import Console
from rich.text import Text

from opseval.core.models import Frozen, Versioned
from opseval.core.results import Finding, run_verdict
from opseval.faults.fault import never_fired
from opseval.reports.terminal import table, verdict_line
from opseval.reports.text import console, inert, one_line
from opseval.runs.standalone_proxy import StandaloneProxy
from opseval.scoring.exchanges import Exchange

QUERY_VALUE = re.compile("=[^&]*")


class Fired(Frozen):
    """How often one fault fired."""

    name: str
    fired: int


class Misconduct(Frozen):
    """How often one check of conduct failed, and the first request that failed it."""

    check: str
    count: int
    first: str


class ConductReport(Versioned):
    """The result of `opseval proxy`, as --json prints it."""

    upstream: str
    verdict: Literal["pass", "fail", "inconclusive"]
    doubts: tuple[str, ...]
    requests: int
    upstream_failures: dict[str, int]
    faults: tuple[Fired, ...]
    findings: tuple[Misconduct, ...]
    not_judged: tuple[str, ...] = ()


class LiveView:
    """Prints the proxy's URL, and then a line for each request."""

    def __init__(self, proxy: StandaloneProxy, as_json: bool) -> None:
        self._proxy = proxy
        self._as_json = as_json
        self._errors = console(stderr=True)
        self._is_terminal = self._errors.is_terminal
        self._lines: list[str] = []  # that are still to be written

    def started(self, url: str) -> None:
        print(json.dumps({"url": url}) if self._as_json else url, flush=True)
        self._errors.print(
            f"Point your client at that URL in place of {self._proxy.upstream}.", soft_wrap=True
        )
        if left_out := [each.name for each in self._proxy.profile.quirks if each.needs_world]:
            self._errors.print(
                f"Left out, since they need opseval's own world: {inert(', '.join(left_out))}."
            )
        self._errors.print("Ctrl-C ends with a conduct report.", style="dim")

    def passed(self, number: int, exchange: Exchange, findings: Sequence[Finding]) -> None:
        shown = exchange.shown
        result = (shown.status or shown.ending) if shown else ""
        milliseconds = 1000 * (shown.seconds - exchange.sent.seconds) if shown else 0
        parts = [(f"{number:>4}  {_request(exchange)}  {result}  {milliseconds:.0f} ms", "")]
        if exchange.injected:
            faults = ", ".join(dict.fromkeys(each.fault for each in exchange.injected))
            parts.append((f"  injected: {inert(faults)}", "yellow"))
        elif shown and (shown.status or 0) >= 500:
            parts.append(("  not injected", "yellow"))
        for noted in exchange.noted:
            parts.append((f"  {one_line(noted.text, 300)}", "yellow"))
        for finding in findings:
            parts.append((f"  {finding.check}", "bold red"))
        if self._is_terminal:
            self._errors.print(Text.assemble(*parts), soft_wrap=True)
        else:  # rich would cost more than the request did
            self._write_soon("".join([text for text, _ in parts]))

    def _write_soon(self, line: str) -> None:
        """Writes a line together with those of the other requests that end in this turn of the loop."""
        if not self._lines:
            asyncio.get_running_loop().call_soon(self._write)
        self._lines.append(line)

    def _write(self) -> None:
        text = "\n".join(self._lines)
        self._lines.clear()
        self._errors.file.write(text + "\n")


def summarize(proxy: StandaloneProxy) -> ConductReport:
    conduct = proxy.conduct
    unmet = never_fired((each.scheduled for each in proxy.faults), +conduct.fired)
    doubts = [f"The fault {name} never fired." for name in unmet]
    if not proxy.answers:
        doubts.append("The upstream answered no request.")
    return ConductReport(
        upstream=str(proxy.upstream),
        verdict=run_verdict(("fail" for _ in conduct.first), doubts),
        doubts=tuple(doubts),
        requests=conduct.requests,
        upstream_failures=proxy.failures,
        not_judged=tuple(f"{place}: {text}" for place, text in conduct.noted.items()),
        faults=tuple(Fired(name=each.name, fired=conduct.fired[each.name]) for each in proxy.faults),
        findings=tuple(
            Misconduct(
                check=check, count=conduct.counts[check], first=f"{_request(exchange)}: {finding.actual}"
            )
            for check, (finding, exchange) in conduct.first.items()
        ),
    )


def print_conduct(report: ConductReport, output: Console) -> None:
    faults = table("fault", "times fired")
    findings = table("conduct", "times", "the first time")
    for fault in report.faults:
        faults.add_row(inert(fault.name), str(fault.fired))
    for finding in report.findings:
        findings.add_row(Text(finding.check, "bold red"), str(finding.count), finding.first)
    for rows in (faults, findings):
        if rows.row_count:
            output.print("", rows)
    failures = (
        f"Not injected: {count} of the upstream's own failures: {cause}"
        for cause, count in report.upstream_failures.items()
    )
    output.print()
    for note in (*failures, *(f"Not judged: {each}" for each in report.not_judged), *report.doubts):
        output.print(one_line(note, 500), style="yellow")
    lapses = sum(each.count for each in report.findings)
    output.print(verdict_line(report.verdict, f"Requests: {report.requests}. Lapses of conduct: {lapses}."))


def _request(exchange: Exchange) -> str:
    """Returns a request's method and target, without the query's values."""
    path, mark, query = exchange.sent.target.partition("?")
    names = QUERY_VALUE.sub("=…", query)
    return one_line(f"{exchange.sent.method} {path}{mark}{names}", 160)
