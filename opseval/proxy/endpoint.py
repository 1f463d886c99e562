"""Takes a trial's requests. It serves the clock, the report and MCP, and passes the rest to the proxy."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from opseval.core.clock import Clock
from opseval.core.events import Waited
from opseval.core.http import Reply, Request
from opseval.core.models import first_problem
from opseval.core.operations import MODEL
from opseval.core.recorder import Recorder
from opseval.core.system import TrialLink
from opseval.core.task import Item, MalformedReport, Task, WaitRequest
from opseval.proxy.content_coding import decoded
from opseval.proxy.inbox import NotFinal, Reader, ReportInbox
from opseval.proxy.json_size import parsed_bytes
from opseval.proxy.memory import VirtualClient
from opseval.proxy.meter import HEADER_BYTES, TrialMeter, current_meter
from opseval.proxy.meter import TrafficLimitExceeded as TrafficLimitExceeded
from opseval.proxy.proxy import Proxy
from opseval.proxy.tools.toolbox import Toolbox
from opseval.proxy.wire import Handler, WaitingClient, problem, shift

# No job needs this much, and a history must fit in memory.
MAX_REQUESTS = 5000
QUIET_SECONDS = 0.3
MAX_SETTLING_SECONDS = 10
OWN_TIMEOUT_SECONDS = 30  # of a request that a system sends for the agent


class TrialEndpoint:
    """What all of one trial's requests arrive at. A wire calls it as a handler."""

    def __init__(self, task: Task, proxy: Proxy, recorder: Recorder, clock: Clock) -> None:
        self.is_late: Callable[[Request], bool] = lambda _: False
        self.from_wire: Handler = self.handle  # which a trial may wrap, to measure it
        self.late_requests = 0
        self.lag: Callable[[], float] = lambda: 0  # opseval's own, in seconds
        self.worst_lag_seconds = 0.0
        self.events_before_lag = 0
        self.inbox = ReportInbox(task, [])
        # Set to what ends the trial early: a TrafficLimitExceeded, or a bug in opseval.
        self.fatal_error: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self.meter = TrialMeter(self._end_early)
        self._inboxes = {"": self.inbox}  # by their paths below report_url and mcp_url
        self._toolboxes: dict[str, Toolbox] = {}
        self._proxy = proxy
        self._recorder = recorder
        self._clock = clock
        self._requests = 0
        if proxy.notifier:
            proxy.notifier.on_error = self._end_early

    def open_inbox(self, items: tuple[Item, ...], read: Reader) -> ReportInbox:
        """Returns a new inbox for these items alone, with a `report_url` and an `mcp_url` of its own."""
        whole = self.inbox.task
        path = f"/{len(self._inboxes)}"
        urls = {"report_url": whole.report_url + path, "mcp_url": whole.mcp_url + path}
        task = whole.model_copy(update={"items": items, **urls})
        self._inboxes[path] = ReportInbox(task, self.inbox.texts, read)
        return self._inboxes[path]

    def toolbox(self, inbox: ReportInbox) -> Toolbox:
        url = inbox.task.mcp_url
        if url not in self._toolboxes:
            self._toolboxes[url] = Toolbox(inbox, self._proxy.systems, self.handle, self._clock)
        return self._toolboxes[url]

    @asynccontextmanager
    async def running_systems(self, *, is_on_sockets: bool, is_agent_built_in: bool) -> AsyncIterator[None]:
        """Lets each system work by itself, for as long as the block lasts."""
        notifier = self._proxy.notifier
        assert notifier
        async with AsyncExitStack() as stack:
            for name, system in self._proxy.systems.items():
                link = TrialLink(
                    send=partial(self._send_for_agent, name),
                    notify=partial(notifier.schedule, system, item=None),
                    record=self._recorder.add,
                    note_lag=self.note_lag,
                    fail=self._end_early,
                    is_on_sockets=is_on_sockets,
                    is_agent_built_in=is_agent_built_in,
                )
                await stack.enter_async_context(system.running(link))
            yield

    async def _send_for_agent(self, system: str, request: Request) -> Reply | None:
        client = VirtualClient(self._clock, OWN_TIMEOUT_SECONDS, OWN_TIMEOUT_SECONDS)
        return await self.handle(replace(request, path=f"/{system}{request.path}"), client)

    async def quiet(self) -> None:
        """Waits for an agent that can't be killed to stop sending, so that its trial has all that it did."""
        for _ in range(round(MAX_SETTLING_SECONDS / QUIET_SECONDS)):
            before = self._requests
            await asyncio.sleep(QUIET_SECONDS)
            if self._requests == before:
                return

    def note_lag(self, seconds: float = 0) -> None:
        """Keeps opseval's worst lag so far, and the number of events before it first lagged."""
        seconds = max(seconds, self.lag())
        if seconds and not self.worst_lag_seconds:
            self.events_before_lag = len(self._recorder.history)
        self.worst_lag_seconds = max(self.worst_lag_seconds, seconds)

    async def __call__(self, request: Request, client: WaitingClient) -> Reply | None:
        return await self.from_wire(request, client)

    async def handle(self, request: Request, client: WaitingClient) -> Reply | None:
        if self.fatal_error.done():
            return problem(503, "The trial is over.")
        name, below = shift(request)
        if name in self._proxy.systems and name != MODEL and self.is_late(request):
            self.late_requests += 1
            return problem(410, "This request is about an earlier trial, which is over.")
        self._requests += 1
        self.note_lag()
        metering = current_meter.set(self.meter)
        try:
            reply = await self._answer(name, below, client)
        except Exception as error:
            self._end_early(error)
            status = 429 if isinstance(error, TrafficLimitExceeded) else 500
            return problem(status, f"The trial is over: {error}")
        finally:
            current_meter.reset(metering)
        self.note_lag()
        return reply

    async def _answer(self, name: str, request: Request, client: WaitingClient) -> Reply | None:
        """Counts a request, and returns its reply. Raises TrafficLimitExceeded."""
        if self._requests > MAX_REQUESTS:
            self.meter.stop(f"it went past {MAX_REQUESTS:,} requests")
        self.meter.spend(_size_of(request))
        # The simulated systems refuse JSON that has too many values. These two parse whatever comes.
        is_parsed = name in ("mcp", MODEL)
        with self.meter.holding(parsed_bytes(request.body) if is_parsed else 0):
            return await self._route(name, request, client)

    async def _route(self, name: str, request: Request, client: WaitingClient) -> Reply | None:
        reply: Reply | None
        if name not in self._proxy.systems:
            reply = await self._serve(name, request)
        elif self._proxy.plays(name):
            reply = await self._proxy.handle(name, decoded(request), client)
        else:
            return await self._proxy.handle(name, request, client)  # its reply is counted as it arrives
        self.meter.spend(len(reply.body) if reply else 0)
        return reply

    def _end_early(self, error: Exception) -> None:
        if not self.fatal_error.done():
            self.fatal_error.set_result(error)

    async def _serve(self, name: str, request: Request) -> Reply:
        """Answers a request that is for opseval itself, and for no system."""
        inbox = self._inboxes.get(request.path.rstrip("/"))
        match name, request.method:
            case "clock", "GET":
                return self._time()
            case "clock", "POST":
                return self._wait(request)
            case "report", "POST" if inbox:
                return self._take_report(inbox, request)
            case "mcp", "POST" if inbox:
                # The SDK takes most of a second to import, which other trials must not wait for.
                mcp = await asyncio.to_thread(importlib.import_module, "opseval.proxy.tools.mcp")
                reply: Reply = await mcp.answer(request, self.toolbox(inbox))
                return reply
        status = 405 if name in ("clock", "report", "mcp") else 404
        return problem(status, "Use the URLs and methods in the handbook.")

    def _time(self) -> Reply:
        return Reply.json(200, {"now": self._clock.timestamp})

    def _wait(self, request: Request) -> Reply:
        try:
            seconds = WaitRequest.model_validate_json(request.body[:1024]).seconds
        except ValidationError as error:
            return problem(422, f'Send {{"seconds": n}}. {first_problem(error)}')
        self._clock.wait(seconds)
        self._recorder.add(Waited, wait_seconds=seconds)
        if self._proxy.notifier:
            self._proxy.notifier.catch_up()
        return self._time()

    def _take_report(self, inbox: ReportInbox, request: Request) -> Reply:
        known = len(inbox.texts)
        taken = inbox.take(request.body)
        self.meter.keep(*inbox.texts[known:])
        if isinstance(taken, NotFinal):
            return problem(202, f"This is not taken as the report: {taken}")
        if isinstance(taken, MalformedReport):
            return problem(422, f"The report is malformed: {taken}")
        return Reply.json(200, {"message": "The report is received."})


def _size_of(request: Request) -> int:
    headers = sum(len(name) + len(value) + HEADER_BYTES for name, value in request.headers.items())
    return len(request.path) + len(request.query) + headers + len(request.body)
