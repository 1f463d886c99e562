"""Forwards a request to the upstream, and moves the links in it and in its reply."""

from collections.abc import Mapping
from dataclasses import dataclass

from yarl import URL

from opseval.core.http import Reply, Request
from opseval.faults.injector import Injector
from opseval.proxy.upstream.client import HOP_BY_HOP, UpstreamClient, is_json
from opseval.proxy.upstream.cookies import for_own_origin
from opseval.proxy.upstream.links import Relinker
from opseval.proxy.upstream.long_body import LongBody

NOT_SENT_ON = frozenset((*HOP_BY_HOP, "host", "content-length", "accept-encoding", "expect"))
MAX_START_BYTES = 2**20  # of a streamed body, in which a next link or a create is looked for


class Forwarder:
    """Makes the upstream appear to be at opseval's own origin."""

    def __init__(self, client: UpstreamClient, upstream_origin: str, own_origin: str) -> None:
        self._client = client
        self._origin = upstream_origin
        self._outward = Relinker(own_origin, upstream_origin)
        self._inward = Relinker(upstream_origin, own_origin)

    async def send(self, request: Request, *, relink_body: bool) -> Reply:
        """Returns the upstream's reply. Raises an UpstreamError if there is none."""
        sent_on = {name: value for name, value in request.headers.items() if name not in NOT_SENT_ON}
        headers = self._outward.headers(sent_on)
        body = request.body
        if body and "json" in request.media_type and "content-encoding" not in headers:
            body = self._outward.json(body)
        target = f"/{request.raw_path.removeprefix('/')}"
        if request.query:
            target += f"?{request.query}"
        reply = await self._client.send(
            request.method, URL(self._origin + target, encoded=True), headers, body
        )
        return self._relinked(reply, relink_body and is_json(reply.headers))

    def _relinked(self, reply: Reply, is_body_too: bool) -> Reply:
        body = self._inward.json(reply.body) if is_body_too else reply.body
        stream = reply.stream
        if is_body_too and isinstance(stream, LongBody):
            start = self._inward.json(stream.start[:MAX_START_BYTES])
            stream = LongBody(start, self._inward.json_stream(stream.parts), stream.close)
        cookies = tuple([each for cookie in reply.cookies for each in for_own_origin(cookie)])
        return Reply(reply.status, self._inward.headers(reply.headers), body, cookies=cookies, stream=stream)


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
