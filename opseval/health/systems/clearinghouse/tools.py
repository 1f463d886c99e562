"""The tool that sends X12."""

from collections.abc import Iterator
from typing import Any

import httpx

from opseval.core.clock import Clock
from opseval.proxy.tools.base import Tool, ToolResult
from opseval.proxy.tools.system_tools import ONCE, HttpArguments, HttpTools, TextArguments
from opseval.proxy.wire import Handler


class ClearinghouseTools(HttpTools):
    """The clearinghouse's tool, which adds the Basic login to each interchange."""

    media_type = "application/edi-x12"

    def __init__(self, name: str, access: dict[str, Any], handler: Handler, clock: Clock) -> None:
        super().__init__(name, access, handler, clock)
        self.http.auth = httpx.BasicAuth(access["username"], access["password"])

    @property
    def shown_access(self) -> dict[str, Any]:
        return {key: self.access[key] for key in ("url", "sender_id", "receiver_id")}

    def tools(self) -> Iterator[Tool]:
        yield Tool("clearinghouse_send", f"Sends one X12 interchange. {ONCE}", TextArguments, self._send_x12)

    async def _send_x12(self, interchange: TextArguments) -> ToolResult:
        return await self.request(
            HttpArguments(method="POST", path=self.access["url"], body=interchange.text)
        )
