"""The second portal's tools, one for each thing that its screens do."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from opseval.core.models import Frozen
from opseval.health.systems.second_portal.calls import CALLS
from opseval.proxy.tools.base import Tool, ToolResult
from opseval.proxy.tools.system_tools import ONCE, HttpArguments, HttpTools


class SecondPortalTools(HttpTools):
    """Tools that make the application's own calls, since they can't run its scripts."""

    @property
    def can_log_in(self) -> bool:
        return True

    def tools(self) -> Iterator[Tool]:
        for name, call in CALLS.items():
            tool_name = f"{self.name}-{name}".replace("-", "_")
            yield Tool(tool_name, f"{call.description} {ONCE}", call.arguments, partial(self._call, name))

    async def send_login(self) -> httpx.Response | str:
        user = {"user_id": self.access["username"], "passphrase": self.access["password"]}
        return await self.send("POST", f"{self.access['url']}/calls/sign-in", json=user)

    def keep_login(self, response: httpx.Response) -> bool:
        return "set-cookie" in response.headers

    async def _call(self, name: str, arguments: Frozen) -> ToolResult:
        body: Any = arguments.model_dump(mode="json")
        return await self.request(HttpArguments(method="POST", path=f"calls/{name}", body=body))
