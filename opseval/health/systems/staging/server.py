"""opseval's client of a staging server. A failure that no fault injected is an error, and not the agent's."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from pydantic_core import to_json
from yarl import URL

from opseval.core.errors import Inconclusive
from opseval.core.http import parse_json
from opseval.health.formats.fhir.outcome import FhirError, Issue
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json
from opseval.proxy.upstream.client import UpstreamClient, UpstreamError
from opseval.proxy.upstream.settings import StagingSettings

ANSWERS = (200, 201, 204, 304)
REFUSALS = (400, 404, 405, 409, 410, 412, 413, 415, 422)  # of what a request says, so an agent can mend it
ABSENT = (404, 410)


class StagingError(Inconclusive):
    """A failure of the staging server, which leaves the trial without a verdict."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the staging server {problem}")


@dataclass(frozen=True)
class StagingReply:
    """The server's reply to a request, or to one entry of a Bundle."""

    status: int
    body: Json
    location: str = ""

    @classmethod
    def in_entry(cls, entry: Json) -> "StagingReply":
        response = entry["response"]
        body = entry.get("resource") or response.get("outcome") or {}
        return cls(int(response["status"][:3]), body, response.get("location", ""))

    @property
    def issues(self) -> list[Issue]:
        return [
            Issue(
                each.get("code", "invalid"),
                each.get("diagnostics") or each.get("details", {}).get("text", ""),
            )
            for each in self.body.get("issue", ())
            if each.get("severity") in ("error", "fatal")
        ] or [Issue("invalid", "It gave no reason.")]

    def checked(self) -> "StagingReply":
        """Returns itself if it succeeded. Raises a FhirError for a refusal, or else a StagingError."""
        if self.status in REFUSALS:
            raise FhirError(self.status, *self.issues)
        if self.status not in ANSWERS:
            raise StagingError(f"answered {self.status}: {self.issues[0].diagnostics[:300]}")
        return self


class StagingServer:
    """One run's client of the staging server."""

    def __init__(self, client: UpstreamClient, settings: StagingSettings, run_id: str) -> None:
        self.url = URL(settings.url.rstrip("/"))
        self.run_id = run_id
        self._client = client
        self._login = settings.login
        self._bearer: dict[str, str] = {}

    def holds(self, link: str) -> bool:
        """Whether an absolute link may lead to this server, under any scheme or port."""
        return bool(
            re.match(rf"\w+://([^/]*@)?\[?{re.escape(self.url.host or '')}\]?[:/]", link, re.IGNORECASE)
        )

    async def send(
        self,
        method: str,
        target: str | URL,
        body: Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> StagingReply:
        """Sends a request, and once more after a login if it gets a 401.

        A `target` that is text is below the base. Of a URL, only the path and the query are used.
        """
        if isinstance(target, URL):
            url = URL(f"{self.url.origin()}{target.raw_path_qs}", encoded=True)
        else:
            url = URL(f"{self.url}/{target}" if target else str(self.url), encoded=True)
        own = {"accept": MEDIA_TYPE}
        if body:
            own["content-type"] = MEDIA_TYPE

        async def once() -> StagingReply:
            every = {**(headers or {}), **own, **self._login.headers, **self._bearer}
            return await self._exchange(method, url, every, to_json(body) if body else b"")

        reply = await once()
        if reply.status == 401 and self._login.token_url:
            await self._log_in(self._login.token_url)
            reply = await once()
        return reply

    async def bundle(self, kind: str, entries: Sequence[Json]) -> list[StagingReply]:
        """Sends a batch or a transaction, and returns the reply to each entry."""
        if not entries:
            return []
        reply = await self.send("POST", "", {"resourceType": "Bundle", "type": kind, "entry": list(entries)})
        replies = reply.checked().body.get("entry", ())
        with suppress(LookupError, TypeError, ValueError):
            if len(replies) == len(entries):
                return list(map(StagingReply.in_entry, replies))
        raise StagingError(
            f"did not answer a {kind} entry by entry; check that `upstream` is a FHIR base URL"
        )

    async def read(self, references: Sequence[str]) -> dict[str, Json]:
        """Returns the resources that exist, by reference."""
        replies = await self.bundle(
            "batch", [{"request": {"method": "GET", "url": each}} for each in references]
        )
        pairs = zip(references, replies, strict=True)
        return {reference: each.checked().body for reference, each in pairs if each.status not in ABSENT}

    async def _log_in(self, token_url: str) -> None:
        login = self._login
        form = {"grant_type": "client_credentials"}
        if login.scope:
            form["scope"] = login.scope
        headers = {
            "authorization": aiohttp.encode_basic_auth(login.client_id, login.client_secret),
            "content-type": "application/x-www-form-urlencoded",
        }
        try:
            url = URL(token_url)
        except ValueError:
            raise StagingError("has a token_url that is no URL; check upstream_login") from None
        reply = await self._exchange("POST", url, headers, urlencode(form).encode())
        if "access_token" not in reply.body:
            raise StagingError(f"refused opseval's login with {reply.status}; check upstream_login")
        self._bearer = {"authorization": f"Bearer {reply.body['access_token']}"}

    async def _exchange(
        self, method: str, url: URL, headers: Mapping[str, str], content: bytes
    ) -> StagingReply:
        try:
            reply = await self._client.fetch(method, url, headers, content)
        except UpstreamError as error:
            cause = type(error.__cause__).__name__ if error.__cause__ else error
            raise StagingError(f"at {self.url} gave no reply ({cause})") from None
        body = None
        with suppress(ValueError):
            body = parse_json(reply.body)
        if reply.body and reply.status < 300 and not isinstance(body, dict):
            raise StagingError(f"answered {reply.status}, but not in JSON")
        return StagingReply(
            reply.status, body if isinstance(body, dict) else {}, reply.headers.get("location", "")
        )
