"""Runs a built-in agent in opseval's own event loop, over either wire."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import httpx

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.agents.idle import IDLE_AGENTS
from opseval.agents.socket_transport import SocketTransport
from opseval.core.built_in import AgentFunction, AgentInputs
from opseval.core.registry import registry
from opseval.core.task import Report


class _Cookies(httpx.Cookies):
    """A cookie jar that looks only at replies which set a cookie."""

    def extract_cookies(self, response: httpx.Response) -> None:
        if "set-cookie" in response.headers:
            super().extract_cookies(response)


class _Http(httpx.AsyncClient):
    """An HTTP client with the quicker cookie jar.

    httpx looks for cookies in every reply by way of urllib, which would cost a twentieth of a trial.
    """

    @cached_property
    def cookies(self) -> httpx.Cookies:
        return _Cookies()


@dataclass
class BuiltInAgent(Agent):
    """An agent such as `reference`. With no function of its own, it takes that of the trial's workflow."""

    name: str
    description: str
    function: AgentFunction | None = None
    is_built_in = True
    can_use_memory = True

    def function_for(self, context: AgentContext) -> AgentFunction:
        return self.function or context.built_in[self.name]

    def knows(self, built_in: Mapping[str, AgentFunction]) -> bool:
        return self.function is not None or self.name in built_in

    async def run(self, context: AgentContext) -> AgentEnd:
        function = self.function_for(context)
        transport = context.transport or SocketTransport()
        async with _Http(transport=transport, trust_env=False, timeout=None) as http:
            inputs = AgentInputs(context.task, http, lambda line: context.log(line + "\n"))
            try:
                return AgentEnd(Report.model_validate(await function(inputs)))
            except Exception as error:
                context.log(traceback.format_exc(limit=-2))
                return AgentEnd(crash=f"it raised {type(error).__name__}")


def built_in_agents() -> dict[str, BuiltInAgent]:
    """Returns the workflows' agents, and the idle ones that fit any workflow, by name."""
    agents: dict[str, BuiltInAgent] = {}
    for workflow in registry().workflows.values():
        for name, function in workflow.agents().items():
            if name not in agents:
                agents[name] = BuiltInAgent(name, function.__doc__ or "")
    return agents | {name: BuiltInAgent(name, each.__doc__ or "", each) for name, each in IDLE_AGENTS.items()}
