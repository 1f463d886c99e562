"""Runs a built-in agent in opseval's own event loop, over either wire."""

import ssl
import traceback
from dataclasses import dataclass
from functools import cache, cached_property

import httpx

from opseval.agents.base import Agent, Assignment, Ending
from opseval.reference.agent import Parts
from opseval.reference.client import Surroundings
from opseval.reference.mutants import MUTANTS, NAIVE


class _Cookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        if "set-cookie" in response.headers:
            super().extract_cookies(response)


class _Http(httpx.AsyncClient):
    """httpx looks for cookies in every reply by way of urllib, which would cost a twentieth of a trial."""

    @cached_property
    def cookies(self) -> httpx.Cookies:
        return _Cookies()


@dataclass
class BuiltIn(Agent):
    name: str
    description: str
    parts: Parts
    is_built_in = can_use_memory = True

    async def run(self, assignment: Assignment) -> Ending:
        async with _Http(
            transport=assignment.transport, verify=_no_tls(), trust_env=False, timeout=None
        ) as http:
            try:
                return Ending(
                    await self.parts.run(
                        Surroundings(assignment.task, http, lambda line: assignment.log(line + "\n"))
                    )
                )
            except Exception as error:
                assignment.log(traceback.format_exc(limit=-2))
                return Ending(crash=f"it raised {type(error).__name__}")


@cache
def _no_tls() -> ssl.SSLContext:
    """Loading the default certificates would cost each trial 20 ms, and nothing here speaks TLS."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


BUILT_IN = {
    agent.name: agent
    for agent in (
        BuiltIn("reference", "Careful: it passes every case under every fault.", Parts()),
        BuiltIn(
            "naive", "Right when nothing goes wrong, and wrong in the usual ways when something does.", NAIVE
        ),
        *(
            BuiltIn(f"mutant:{name}", kind.__doc__ or "", Parts(**{part: kind}))
            for name, (part, kind) in MUTANTS.items()
        ),
    )
}
