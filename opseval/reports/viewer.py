"""Serves a store's runs on loopback, with the pages that `--html` writes. It changes nothing in the store."""

import asyncio
import json
import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from opseval.core.errors import UsageError
from opseval.core.registry import registry
from opseval.core.results import TrialResult
from opseval.reports.page import render, served_page
from opseval.reports.page.details import detail_of
from opseval.reports.page.rows import row_of
from opseval.reports.text import one_line
from opseval.runs.pairing import compare_runs
from opseval.runs.stored import Run, load_run
from opseval.store.store import RunListing, Store

HOST = "127.0.0.1"
OWN_NAMES = (HOST, "localhost")
RUNS_IN_A_PAGE = 100
FIRST_ROWS = 500  # few, so that the list is there at once
ROWS_IN_A_PART = 2500
RUNS_HELD = 4
PARTS_HELD = 100
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A run, and the one that it is compared with or None. A listing changes as its run goes on.
Viewed = tuple[RunListing, RunListing | None]


class Viewer:
    """The pages of one store. Each method answers one kind of request."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._run = lru_cache(RUNS_HELD)(self._load)
        self._rows = lru_cache(PARTS_HELD)(self._read_rows)

    def list_runs(self, request: web.Request, problem: str = "", status: int = 200) -> web.Response:
        most = _number(request, "runs") or RUNS_IN_A_PAGE
        runs = self.store.listed(most + 1)
        older = most * 4 if len(runs) > most else None
        name = one_line(self.store.database.name, 200)
        text = render(
            "runs.html", runs=runs[:most], older=older, store=name, problem=problem, one_line=one_line
        )
        return web.Response(text=text, status=status, content_type="text/html")

    def compare(self, request: web.Request) -> web.Response:
        run, baseline = (quote(request.query.get(each) or "-", safe="") for each in ("run", "baseline"))
        raise web.HTTPSeeOther(f"/runs/{run}/against/{baseline}")

    def page(self, request: web.Request) -> web.Response:
        try:
            run = self._run(self._viewed(request))
        except web.HTTPNotFound as missing:
            return self.list_runs(request, missing.text or "", 404)
        except UsageError as error:
            return self.list_runs(request, one_line(f"That can't be shown: {error}.", 1000), 422)
        return web.Response(text=served_page(run, request.rel_url.raw_path), content_type="text/html")

    def rows(self, request: web.Request) -> web.Response:
        return web.json_response(text=self._rows(self._viewed(request), _number(request, "start")))

    def trial(self, request: web.Request) -> web.Response:
        run = self._run(self._viewed(request))
        trial_id = request.match_info["trial"]
        if not self.store.has_trial(run.result.run, trial_id):
            raise web.HTTPNotFound(text="This run has no such trial.")
        return web.json_response(detail_of(run, run.trial(trial_id)))

    @property
    def store(self) -> Store:
        """The store. The default one is looked for again until a first run has made it."""
        if not (self._store.database.was_named or self._store.database.path):
            self._store = Store(None)
        return self._store

    def _viewed(self, request: web.Request) -> Viewed:
        baseline = request.match_info.get("baseline")
        return self._listing(request.match_info["run"]), self._listing(baseline) if baseline else None

    def _listing(self, run_id: str) -> RunListing:
        for each in self.store.listed(run_id=run_id):
            return each
        raise web.HTTPNotFound(text=f"This store has no run {one_line(run_id, 40)}.")

    def _load(self, viewed: Viewed) -> Run:
        listing, baseline = viewed
        run = load_run(self.store, listing.run)
        return compare_runs(load_run(self.store, baseline.run), run) if baseline else run

    def _read_rows(self, viewed: Viewed, start: int) -> str:
        """Returns the JSON of some rows of the list, with the start of the next ones."""
        run = self._run(viewed)
        count = ROWS_IN_A_PART if start else FIRST_ROWS
        trials: Iterable[TrialResult]
        if run.result.soak:
            by_place = self.store.results_from(run.result.run, start, count)
            trials = by_place.values()
            following = max(by_place) + 1 if len(by_place) == count else None
        else:
            trials = run.result.trials[start : start + count]
            following = start + count if start + count < len(run.result.trials) else None
        return json.dumps({"rows": [row_of(run, each) for each in trials], "next": following})


def application(store: Store) -> web.Application:
    viewer = Viewer(store)
    routes: dict[str, Callable[[web.Request], web.Response]] = {
        "/": viewer.list_runs,
        "/compare": viewer.compare,
    }
    for base in (r"/runs/{run:\w+}", r"/runs/{run:\w+}/against/{baseline:\w+}"):
        routes |= {
            base: viewer.page,
            f"{base}/rows": viewer.rows,
            base + r"/trials/{trial:\w+}": viewer.trial,
        }
    app = web.Application()
    app.add_routes(web.get(path, _handler(answer)) for path, answer in routes.items())
    return app


async def serve(store: Store, port: int, on_listening: Callable[[str], None]) -> None:
    """Serves until it is cancelled. `on_listening` gets the origin."""
    registry()  # which the first page would otherwise wait for
    runner = web.AppRunner(application(store), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            raise UsageError(
                f"can't listen on port {port}: {os.strerror(error.errno or 0)}; give another --port"
            ) from None
        on_listening(f"http://{HOST}:{runner.addresses[0][1]}")
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


def _handler(answer: Callable[[web.Request], web.Response]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        # A page of another site could otherwise read the runs, by pointing a name of its own at loopback.
        if request.host.rsplit(":", 1)[0].lower() not in OWN_NAMES:
            raise web.HTTPMisdirectedRequest(text=f"Open this page by the name {' or '.join(OWN_NAMES)}.")
        try:
            response = await asyncio.to_thread(answer, request)
        except UsageError as error:
            response = web.Response(text=str(error), status=422)
        response.headers.update(HEADERS)
        return response

    return handle


def _number(request: web.Request, name: str) -> int:
    text = request.query.get(name, "0")
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise web.HTTPBadRequest(text=f"{name} must be a whole number.")
    return int(text)
