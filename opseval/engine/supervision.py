"""Runs an agent until it ends, restarts it when a fault kills it, and stops it at a limit."""

import asyncio
from typing import Any

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.engine.trial_context import AgentTask
from opseval.proxy.endpoint import TrafficLimitExceeded


async def supervise(
    agent: Agent, context: AgentContext, agent_task: AgentTask, limit_seconds: float | None
) -> AgentEnd:
    """Returns how the agent ended. Raises the error of opseval's own that cut the trial short, if one did."""
    running = asyncio.create_task(_with_restarts(agent, context, agent_task))
    fatal_error = context.endpoint.fatal_error
    either: list[asyncio.Future[Any]] = [running, fatal_error]
    try:
        done, _ = await asyncio.wait(either, timeout=limit_seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        running.cancel()
        await asyncio.wait([running])
    try:
        end = running.result() if running in done else None
        await agent.settle(context)
        if fatal_error.done():
            raise fatal_error.result()
        return end or AgentEnd(crash=f"it was still running at the time limit of {limit_seconds:g} s")
    except TrafficLimitExceeded as error:
        return AgentEnd(crash=str(error))


async def _with_restarts(agent: Agent, context: AgentContext, agent_task: AgentTask) -> AgentEnd:
    while True:
        context.endpoint.inbox.report = None
        attempt = asyncio.create_task(agent.run(context))
        agent_task.task = attempt if agent.can_restart else None
        agent_task.was_killed = False
        try:
            await asyncio.wait([attempt])
        finally:
            if not agent_task.was_killed:
                attempt.cancel()
            await asyncio.wait([attempt])
        if not agent_task.was_killed:
            return attempt.result()
