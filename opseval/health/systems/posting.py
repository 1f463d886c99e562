"""Requests that a system sends to the agent's own server."""

import asyncio
from collections.abc import Container
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from opseval.core.http import Reply, Request
from opseval.core.system import Undelivered

ANSWER_SECONDS = 30


async def fetch(request: Request) -> Reply | None:
    """Returns the reply to a request whose `path` is its URL, or None if none came. Raises Undelivered."""
    # Few trials need these, and they take a quarter of a second to import.
    from aiohttp import ClientConnectorError
    from yarl import URL

    from opseval.proxy.upstream.client import UpstreamError, upstream_client
    from opseval.proxy.upstream.forwarder import NOT_SENT_ON

    headers = {name: each for name, each in request.headers.items() if name not in NOT_SENT_ON}
    try:
        async with asyncio.timeout(ANSWER_SECONDS), upstream_client() as client:
            return await client.fetch(request.method, URL(request.path), headers, request.body)
    except ValueError:
        raise Undelivered("its URL can't be read") from None
    except (UpstreamError, TimeoutError) as error:
        if isinstance(error.__cause__, ClientConnectorError | ValueError):
            raise Undelivered(str(error)) from None
        return None


def is_on_this_machine(url: str, schemes: Container[str] = ("http", "https")) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = (
            parts.port != 0
            and url.isprintable()
            and parts.scheme in schemes
            and not {"@", "\\"} & set(parts.netloc)
        )
        return is_plain and (parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback)
    return False
