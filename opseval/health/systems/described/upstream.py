"""Sends a request on to a team's server, and points the links in its reply back at opseval."""

import re
from dataclasses import dataclass, replace
from urllib.parse import quote

from yarl import URL

from opseval.core.errors import Inconclusive, UsageError
from opseval.core.http import Reply, Request
from opseval.proxy.profile import UPSTREAM_URL
from opseval.proxy.upstream.client import UpstreamClient, UpstreamError, upstream_client
from opseval.proxy.upstream.cookies import for_own_origin, with_path_moved
from opseval.proxy.upstream.forwarder import NOT_SENT_ON
from opseval.proxy.upstream.links import origin_pattern

KEPT_IN_A_PATH = "/:@!$&'()*+,;="
END_OF_A_BASE = r"(?=\\?/|\?)"  # the bare base URL is as likely a name, such as a token's issuer
START_OF_A_LINK = {"location": "^", "content-location": "^", "operation-location": "^", "link": "(?<=<)"}


@dataclass(frozen=True)
class Upstream:
    """A server's URL, and opseval's own for it. A route's path is below both."""

    system: str
    url: str
    own_url: str

    def __post_init__(self) -> None:
        if not UPSTREAM_URL.fullmatch(self.url):
            raise UsageError(
                f"can't read the upstream of {self.system}; write it like http://127.0.0.1:8080/api"
            )

    async def send_in_trial(self, request: Request) -> Reply:
        """Returns the server's reply. If there is none, the trial can't be judged."""
        try:
            async with upstream_client() as client:
                return await self.send(client, request)
        except UpstreamError as cause:
            raise Inconclusive(f"the upstream of {self.system} did not answer: {cause}") from None

    async def send(self, client: UpstreamClient, request: Request) -> Reply:
        """Returns the server's reply. Raises an UpstreamError if there is none."""
        target = self.url.rstrip("/") + quote(request.path, safe=KEPT_IN_A_PATH)
        if request.query:
            target += f"?{request.query}"
        headers = {name: each for name, each in request.headers.items() if name not in NOT_SENT_ON}
        reply = await client.fetch(request.method, URL(target, encoded=True), headers, request.body)
        body = self._relinked(reply.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return replace(
            reply,
            headers={name: self._relinked_header(name, each) for name, each in reply.headers.items()},
            body=body,
            cookies=tuple(each for cookie in reply.cookies for each in self._own_cookies(cookie)),
        )

    def _relinked(self, text: str) -> str:
        path = re.escape(_base_path(self.url)).replace("/", r"\\?/")
        return re.sub(origin_pattern(self.url) + path + END_OF_A_BASE, lambda _: self.own_url, text)

    def _relinked_header(self, name: str, value: str) -> str:
        """Returns a header with its links moved, also those that are only a path."""
        if start := START_OF_A_LINK.get(name):
            path = rf"{start}(?=/(?!/)){re.escape(_base_path(self.url))}(?=[/?#>]|$)"
            value = re.sub(path, lambda _: _base_path(self.own_url), value)
        return self._relinked(value)

    def _own_cookies(self, cookie: str) -> list[str]:
        return for_own_origin(with_path_moved(cookie, _base_path(self.url), _base_path(self.own_url)))


def _base_path(url: str) -> str:
    return URL(url).raw_path.rstrip("/")
