"""Code in another thread of this process, such as a user's test, whose requests take the memory wire."""

import asyncio
from concurrent.futures import Future
from typing import Any

import httpx
from pydantic_core import to_json

from opseval.agents.base import Agent, AgentContext, AgentEnd


class InProcessAgent(Agent):
    """An agent whose work another thread does. `arrived` is set when it starts, and `left` ends it."""

    name = "test"
    can_use_memory = True
    has_log = False
    can_restart = False

    def __init__(self) -> None:
        self.started: Future[tuple[AgentContext, asyncio.AbstractEventLoop]] = Future()
        self.finished: Future[None] = Future()

    async def run(self, context: AgentContext) -> AgentEnd:
        self.started.set_result((context, asyncio.get_running_loop()))
        await asyncio.shield(asyncio.wrap_future(self.finished))
        report = context.inbox.report
        return AgentEnd.of(report) if report else AgentEnd.for_all(context.task, "completed")

    @property
    def task(self) -> dict[str, Any]:
        context, _ = self.started.result()
        return context.task.model_dump(mode="json")

    def report(self, report: object) -> None:
        self.send(httpx.Request("POST", self.task["report_url"], content=to_json(report)))

    def send(self, request: httpx.Request) -> httpx.Response:
        """Sends a request from the other thread, and returns its reply.

        It blocks, but only for as long as the systems compute.
        """
        context, loop = self.started.result()
        assert context.transport
        if loop.is_closed():
            raise httpx.ConnectError("The trial is over.", request=request)
        return asyncio.run_coroutine_threadsafe(
            context.transport.handle_async_request(request), loop
        ).result()
