"""Takes a message that a system sends by itself, such as a webhook, through the faults to the agent."""

import asyncio
from collections.abc import Callable

from opseval.core.events import Injected, Noted, Sent, Shown
from opseval.core.operations import NOTIFY
from opseval.core.recorder import Recorder
from opseval.core.system import Notice, System, Undelivered
from opseval.core.values import Call
from opseval.faults.injector import Injector, RequestInFlight

AFTER_REPLY_SECONDS = 0.3  # so that the agent has read the reply to the request that led to it
FAST_DELAY_SECONDS = 3
REPEAT_SECONDS = 0.05
RETRY_SECONDS = (0.5, 1, 2)  # between the attempts at a message that its receiver doesn't take


class Notifier:
    """One trial's messages to the agent. They are timed by the agent's clock, which its waits move on."""

    def __init__(self, injector: Injector, recorder: Recorder) -> None:
        self.on_error: Callable[[Exception], None] = lambda _: None
        self._injector = injector
        self._recorder = recorder
        self._clock = injector.environment.clock
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiting: dict[asyncio.Future[None], float] = {}  # each with the time at which it is due

    def schedule(self, system: System, notice: Notice, item: str | None) -> None:
        """Sends a message a moment from now."""
        due_seconds = self._clock.agent_seconds + AFTER_REPLY_SECONDS
        task = asyncio.create_task(self._send_when_due(system, notice, item, due_seconds))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def catch_up(self) -> None:
        """Lets the messages go that a wait on the clock has made due."""
        for future, due_seconds in self._waiting.items():
            if due_seconds <= self._clock.agent_seconds:
                _resolve(future)

    async def close(self) -> None:
        """Drops the messages that are still to go, and ends those under way."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _send_when_due(self, system: System, notice: Notice, item: str | None, due: float) -> None:
        try:
            await self._until(due)
            await self._send(system, notice, item, due)
        except Exception as error:
            self.on_error(error)

    async def _send(self, system: System, notice: Notice, item: str | None, due_seconds: float) -> None:
        sent = self._record_sent(system, notice, item)
        firing = self._injector.interrupt("before-commit", RequestInFlight(sent, system, notice.request))
        copies = 1
        if firing:
            result = firing.result
            self._recorder.add(
                Injected, request=sent.number, fault=firing.fault, effect=firing.effect, bars=result.bars
            )
            if result.reply or result.delay_seconds:  # a late one is told of when it arrives
                self._recorder.add(Shown, request=sent.number, ending="not-delivered", failed=True)
            if result.reply:
                return
            if result.delay_seconds:
                is_real = self._injector.environment.pace == "real"
                due_seconds += (
                    result.delay_seconds if is_real else min(result.delay_seconds, FAST_DELAY_SECONDS)
                )
                await self._until(due_seconds)
                sent = self._record_sent(system, notice, item)
            copies = result.copies
        await self._deliver(system, notice, sent)
        for _ in range(copies - 1):
            due_seconds += REPEAT_SECONDS
            await self._until(due_seconds)
            await self._deliver(system, notice, self._record_sent(system, notice, item))

    async def _deliver(self, system: System, notice: Notice, sent: Sent) -> None:
        """Delivers a message, and tries again a few times while its receiver is down or fails."""
        for wait_seconds in RETRY_SECONDS:
            if await self._attempt(system, notice, sent):
                return
            await self._until(self._clock.agent_seconds + wait_seconds)
            sent = self._record_sent(system, notice, sent.item)
        await self._attempt(system, notice, sent)

    async def _attempt(self, system: System, notice: Notice, sent: Sent) -> bool:
        """Makes one attempt, records it, and returns whether the receiver took the message."""
        status = None
        try:
            status = await system.deliver(notice)
        except Undelivered as cause:
            self._recorder.add(Noted, request=sent.number, place=f"{system.name} webhook", text=str(cause))
            self._recorder.add(Shown, request=sent.number, ending="not-delivered", failed=True)
            return False
        except asyncio.CancelledError:  # the agent may end its work before it answers
            self._record_delivery(notice, sent, status)
            raise
        self._record_delivery(notice, sent, status)
        return status is None or status < 400

    def _record_sent(self, system: System, notice: Notice, item: str | None) -> Sent:
        request = notice.request
        return self._recorder.add(
            Sent,
            system=system.name,
            calls=(Call(operation=NOTIFY, subject=notice.subject),),
            item=item,
            method=request.method,
            target=request.path,
            headers=dict(request.headers),
            body=request.text,
            to_agent=True,
        )

    def _record_delivery(self, notice: Notice, sent: Sent, status: int | None) -> None:
        self._recorder.add(
            Shown,
            request=sent.number,
            ending="reply",
            failed=False,
            status=status,
            body=notice.request.text,
            determinations=notice.determinations,
        )

    async def _until(self, due_seconds: float) -> None:
        left_seconds = due_seconds - self._clock.agent_seconds
        if left_seconds <= 0:
            return
        loop = asyncio.get_running_loop()
        future: asyncio.Future[None] = loop.create_future()
        self._waiting[future] = due_seconds
        timer = loop.call_later(left_seconds, _resolve, future)
        try:
            await future
        finally:
            timer.cancel()
            del self._waiting[future]


def _resolve(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
