"""Sends a request on to the provider that the user named."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from yarl import URL

from opseval.core.http import Reply, Request
from opseval.proxy.model.system import Send
from opseval.proxy.upstream.client import upstream_client
from opseval.proxy.upstream.forwarder import NOT_SENT_ON


@asynccontextmanager
async def provider_at(base_url: str) -> AsyncIterator[Send]:
    """Yields a function that sends a request there, with its own headers, and so with its key."""
    base = URL(base_url)
    async with upstream_client(trust_env=True) as client:

        async def send(request: Request) -> Reply:
            # Anthropic's SDK adds /v1 itself, and OpenAI's expects it in the base URL.
            has_version_twice = base.path.endswith("/v1") and request.path.startswith("/v1/")
            path = request.path.removeprefix("/v1") if has_version_twice else request.path
            url = base.with_path(base.path.rstrip("/") + path)
            if request.query:
                url = URL(f"{url}?{request.query}", encoded=True)
            headers = {name: each for name, each in request.headers.items() if name not in NOT_SENT_ON}
            return await client.send(request.method, url, headers, request.body)

        yield send
