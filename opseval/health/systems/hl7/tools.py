"""The tool that sends HL7 v2."""

import re
from collections.abc import Iterator
from math import inf

from opseval.core.http import Request
from opseval.health.formats import hl7v2
from opseval.proxy.memory import VirtualClient
from opseval.proxy.tools.base import DEADLINE_SECONDS, Tool, ToolResult
from opseval.proxy.tools.system_tools import SystemTools, TextArguments


class Hl7Tools(SystemTools):
    """The HL7 tool, which gives a frame straight to the proxy."""

    def tools(self) -> Iterator[Tool]:
        description = (
            "Sends one HL7 v2 message, with a segment on each line. One attempt. It returns the ACK."
        )
        yield Tool("hl7_send", description, TextArguments, self._send)

    async def _send(self, message: TextArguments) -> ToolResult:
        frame = re.sub(r"\r?\n", "\r", message.text.strip() + "\n").encode()
        client = VirtualClient(self.clock, inf, DEADLINE_SECONDS)
        reply = await self.handler(Request("MLLP", "/hl7", body=frame), client)
        if client.timed_out or reply is None or reply.delivery != "whole":
            return ToolResult("No acknowledgement came.", failed=True)
        if not reply.body:
            return ToolResult("No acknowledgement came, as MSH-15 and MSH-16 asked.")
        acks = reply.body.replace(hl7v2.END + hl7v2.START, b"\r")
        return ToolResult(acks.decode(errors="replace").replace("\r", "\n"), reply.failed)
