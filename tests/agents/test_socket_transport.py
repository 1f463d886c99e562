"""The built-in agents' transport ends each exchange as httpx's own does."""

import asyncio
import socket

import httpx
import pytest

from opseval.agents.socket_transport import SocketTransport
from tests.proxy.upstream import upstream


def ending(transport, method, url, **options):
    async def go():
        async with httpx.AsyncClient(transport=transport, timeout=httpx.Timeout(30, read=1)) as http:
            try:
                reply = await http.request(method, url, **options)
            except httpx.TransportError as error:
                return type(error)
            return reply.status_code, reply.content, reply.headers.get_list("set-cookie")

    return asyncio.run(go())


@pytest.mark.parametrize(
    ("method", "path", "options"),
    [
        ("GET", "/Observation", {"params": {"name": "Muñoz & a/b"}}),
        ("HEAD", "/plain", {}),
        ("POST", "/Task", {"json": {"status": "requested"}}),
        ("POST", "/Task", {}),
        ("POST", "/die", {}),
        ("GET", "/hang", {}),
        ("GET", "/stream", {}),
    ],
)
def test_the_server_and_the_agent_see_what_they_would_with_httpx(method, path, options):
    with upstream() as server:
        ours, theirs = (
            ending(each, method, server.url + path, **options)
            for each in (SocketTransport(), httpx.AsyncHTTPTransport())
        )
    assert ours == theirs
    sent_by_us, sent_by_httpx = (
        (*start, {name.lower(): each for name, each in headers.items()}, body)
        for *start, headers, body in server.seen
    )
    assert sent_by_us == sent_by_httpx


def test_a_port_that_refuses_is_a_connect_error():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        assert ending(SocketTransport(), "GET", url) is httpx.ConnectError
