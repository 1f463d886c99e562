"""A run as an HTML page: one file that needs no network, or a page of `opseval view`."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from opseval.core.results import AXES, TrialResult
from opseval.reports import headline, soaks, tables
from opseval.reports.benchmarks import benchmark
from opseval.reports.page.causes import cause_tables
from opseval.reports.page.details import detail_of
from opseval.reports.page.heat_map import heat_map
from opseval.reports.page.plots import plots
from opseval.reports.page.rows import row_of
from opseval.reports.page.selection import Selection, select
from opseval.reports.progress import meter
from opseval.runs.stored import Run

MAX_ROWS = 200
CHUNK = 50  # trials whose details are packed together
SCRIPTS = ("elements", "address", "source", "search", "list", "picture", "timeline", "call", "trial", "main")
WRITING = "Writing the page"


def page(run: Run) -> str:
    """Returns the page that holds its own trials."""
    selection = select(run)
    rows = _packed([row_of(run, each) for each in selection.trials])
    return _render(
        run, {"chunk": CHUNK}, rows=rows, chunks=_packed_details(run, selection), selection=selection
    )


def served_page(run: Run, url: str) -> str:
    """Returns the page that asks for its trials below this URL."""
    return _render(run, {"url": url}, rows=None, chunks=(), selection=None)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(style=Markup(_text("page.css")), **values)


def _render(run: Run, source: dict[str, Any], **values: Any) -> str:
    result = run.result
    script = "\n".join(('"use strict";', *(_text(f"scripts/{each}.js") for each in SCRIPTS)))
    has_unpassed = result.passed + result.waived_count < result.trial_count
    return render(
        "page.html",
        run=run,
        result=result,
        headline=headline,
        tables=tables,
        benchmark=benchmark(result),
        causes=list(cause_tables(run, MAX_ROWS)),
        plots=list(plots(result.soak)),
        trend=soaks.trend(result, MAX_ROWS),
        axes=AXES,
        most=MAX_ROWS,
        heat=heat_map(run),
        settings=source | {"count": result.trial_count, "hasUnpassed": has_unpassed},
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )


def _packed_details(run: Run, selection: Selection) -> Iterator[str]:
    """Yields the trials' details in chunks, so that the page unpacks only those that are opened."""
    with meter(name=WRITING) as progress:
        progress.expect(len(selection.trials))
        for start in range(0, len(selection.trials), CHUNK):
            some: Sequence[TrialResult] = selection.trials[start : start + CHUNK]
            details = []
            for trial in some:
                details.append(detail_of(run, trial, selection.depth_of(trial)))
                progress.advance(WRITING)
            yield _packed(details)


def _packed(content: Any) -> str:
    """Returns gzipped JSON in base64."""
    return base64.b64encode(gzip.compress(json.dumps(content).encode(), 6, mtime=0)).decode()


def _text(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
