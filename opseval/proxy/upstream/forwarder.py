"""Forwards a request to the upstream, and moves the links in it and in its reply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from yarl import URL

from opseval.core.http import Reply, Request
from opseval.faults.injector import Injector
from opseval.proxy.upstream.client import HOP_BY_HOP, UpstreamClient, is_json
from opseval.proxy.upstream.cookies import for_own_origin
from opseval.proxy.upstream.links import Relinker

NOT_SENT_ON = (*HOP_BY_HOP, "host", "content-length", "accept-encoding", "expect")


class Forwarder:
    """Makes the upstream appear to be at opseval's own origin."""

    def __init__(self, client: UpstreamClient, upstream_origin: str, own_origin: str) -> None:
        self._client = client
        self._origin = upstream_origin
        self._outward = Relinker(own_origin, upstream_origin)
        self._inward = Relinker(upstream_origin, own_origin)

    async def send(self, request: Request, *, relink_body: bool) -> Reply:
        """Returns the upstream's reply. Raises an UpstreamError if there is none."""
        headers = {
            name: self._outward.header(name, value)
            for name, value in request.headers.items()
            if name not in NOT_SENT_ON
        }
        body = request.body
        if "json" in request.media_type and "content-encoding" not in headers:
            body = self._outward.json(body)
        target = f"/{request.raw_path.removeprefix('/')}"
        if request.query:
            target += f"?{request.query}"
        reply = await self._client.send(
            request.method, URL(self._origin + target, encoded=True), headers, body
        )
        return replace(
            reply,
            headers={name: self._inward.header(name, value) for name, value in reply.headers.items()},
            body=self._inward.json(reply.body) if relink_body and is_json(reply.headers) else reply.body,
            cookies=tuple(each for cookie in reply.cookies for each in for_own_origin(cookie)),
        )


@dataclass(frozen=True)
class Forwarding:
    """What the system that stands for a user's own server is made from."""

    forwarder: Forwarder
    client: UpstreamClient
    upstream_url: str
    own_url: str  # opseval's for the same
    base_path: str
    operations: Mapping[str, str]  # the profile's, by route
    injector: Injector | None  # None with no faults, when no reply need be parsed
