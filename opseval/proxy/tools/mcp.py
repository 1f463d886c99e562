"""Serves a toolbox over MCP's streamable HTTP, with no sessions and no streams."""

import json
import logging
import re
from typing import Any

import httpx
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError

from opseval import __version__
from opseval.core.errors import suggestion
from opseval.core.http import MAX_BODY_BYTES, Reply, Request
from opseval.proxy.tools.toolbox import Toolbox

LOOPBACK_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?")

# A client's mistake is answered, and is no news for the user's terminal.
logging.getLogger("mcp.server").addHandler(logging.NullHandler())


async def answer(request: Request, toolbox: Toolbox) -> Reply:
    """Returns the reply to one MCP request."""
    if not _is_from_this_machine(request):
        error = {"code": types.INVALID_REQUEST, "message": "A page of this Origin may not call these tools."}
        return Reply.json(403, {"jsonrpc": "2.0", "id": None, "error": error})
    bugs: list[Exception] = []  # the SDK would pass them to the agent, as if they were its to handle

    async def list_tools(*_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=each.name, description=each.description, input_schema=each.schema)
            for each in toolbox.tools.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in toolbox.tools:
            hint = suggestion(call.name[:100], toolbox.tools)
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {call.name[:100]!r}; {hint}")
        try:
            outcome = await toolbox.call(call.name, json.dumps(call.arguments or {}))
        except Exception as error:
            bugs.append(error)
            raise
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=outcome.failed)

    server: Server[Any] = Server(
        "opseval",
        version=__version__,
        instructions="Call get_task first, and report last.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
    )
    headers = [(name.encode(), value.encode(errors="replace")) for name, value in request.headers.items()]
    async with manager.run():
        response = await httpx.ASGITransport(manager.handle_request).handle_async_request(
            httpx.Request("POST", "http://opseval.invalid", headers=headers, content=request.body)
        )
        body = await response.aread()
    if bugs:
        raise bugs[0]
    return Reply(
        response.status_code, {"content-type": response.headers.get("content-type", "text/plain")}, body
    )


def _is_from_this_machine(request: Request) -> bool:
    """Whether no web page sent it, or one on loopback did. The Host header is no proof, since DNS can lie."""
    origin = request.headers.get("origin")
    return origin is None or bool(LOOPBACK_ORIGIN.fullmatch(origin.lower()))
