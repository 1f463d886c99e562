"""One system, as the tools reach it. It keeps the login, and tries each request once."""

import json
import re
from typing import Annotated, Any, Literal

import httpx
import pyotp
from pydantic import BeforeValidator, Field, JsonValue

from opseval.formats.fhir.resources import MEDIA_TYPE, decode
from opseval.models import Frozen
from opseval.proxy.line import Handler
from opseval.proxy.memory import MemoryTransport
from opseval.proxy.tools.base import DEADLINE_SECONDS, Misuse, Outcome
from opseval.world.clock import Clock

MAX_REPLY_CHARACTERS = 100_000
SHOWN_HEADERS = ("content-type", "location", "etag", "retry-after", "x-rejection-cause")
MEDIA_TYPES = {"fhir": MEDIA_TYPE, "pas": MEDIA_TYPE, "clearinghouse": "application/edi-x12"}
Method = Annotated[Literal["GET", "POST", "PUT", "DELETE"], BeforeValidator(lambda each: str(each).upper())]


class Ask(Frozen):
    method: Method = "GET"
    path: str = Field(description="With any query. It is below the system's URL, or a link that it gave.")
    body: JsonValue = Field(None, description="JSON.")
    headers: dict[str, str] | None = Field(None, description="Such as If-Match.")


class Upload(Frozen):
    field: str
    filename: str
    content_base64: str


class PageAsk(Ask):
    form: dict[str, str] | None = Field(None, description="A page's form, with its hidden fields.")
    upload: Upload | None = Field(None, description="A file that goes with the form.")


class Session:
    def __init__(self, name: str, access: dict[str, Any], handler: Handler, clock: Clock) -> None:
        self.name = name
        self.access = access
        self._base = httpx.URL(access["url"] + "/")
        self._http = httpx.AsyncClient(
            transport=MemoryTransport(handler, clock, self._locate),
            timeout=None,
            follow_redirects=True,
            auth=(access["username"], access["password"]) if name == "clearinghouse" else None,
        )
        self._has_logged_in = False

    @property
    def can_log_in(self) -> bool:
        return "token_url" in self.access or {"totp_secret", "openapi_url"} <= self.access.keys()

    @property
    def one_time_code(self) -> str:
        return pyotp.TOTP(self.access["totp_secret"]).now()

    async def log_in(self) -> Outcome:
        access = self.access
        self._http.headers.pop("authorization", None)
        self._has_logged_in = False
        if "token_url" in access:
            form = {key: access[key] for key in ("client_id", "client_secret")}
            sent = await self._send(
                "POST", access["token_url"], data=form | {"grant_type": "client_credentials"}
            )
        else:
            user = {key: access[key] for key in ("username", "password")}
            sent = await self._send(
                "POST", f"{self._base}api/login", json=user | {"totp": self.one_time_code}
            )
        if token := isinstance(sent, httpx.Response) and re.search(r'"(?:access_)?token":"(\w+)"', sent.text):
            self._http.headers["authorization"] = f"Bearer {token[1]}"
            self._has_logged_in = True
            return Outcome("Logged in.")
        return Outcome(f"The login failed.\n{_told(sent).text}", failed=True)

    async def request(self, ask: Ask) -> Outcome:
        """It logs in if it never has. To notice that a login has died is the caller's work."""
        url, content = self._url(ask.path), self._content(ask)
        if not all(f"{name}{value}".isascii() for name, value in (ask.headers or {}).items()):
            raise Misuse("A header must be ASCII.")
        headers = httpx.Headers(ask.headers)
        if "content" in content:
            headers.setdefault("content-type", MEDIA_TYPES.get(self.name, "application/json"))
        if self.can_log_in and not self._has_logged_in and (login := await self.log_in()).failed:
            return Outcome(f"Your request was not sent. {login.text}", failed=True)
        return _told(await self._send(ask.method, url, headers=headers, **content))

    def _url(self, path: str) -> httpx.URL:
        path, base = path.strip(), self._base
        is_whole = re.match(r"https?://", path) or (base.path != "/" and path.startswith(base.path))
        try:
            url = base.join(path if is_whole else "./" + path.lstrip("/"))
        except (httpx.InvalidURL, ValueError):
            raise Misuse("That path can't be part of a URL.") from None
        self._locate(url)
        return url

    def _locate(self, url: httpx.URL) -> str:
        if not f"{url.copy_with(query=None, fragment=None)}/".startswith(str(self._base)):
            raise Misuse(f"Not sent, since it is not below {self._base}")
        return f"/{self.name}{url.path.removeprefix(self._base.path.rstrip('/'))}"

    def _content(self, ask: Ask) -> dict[str, Any]:
        if isinstance(ask, PageAsk) and ask.upload:
            try:
                file = (ask.upload.filename, decode(ask.upload.content_base64))
            except ValueError:
                raise Misuse("upload.content_base64 is not base64.") from None
            return {"data": ask.form, "files": {ask.upload.field: file}}
        if isinstance(ask, PageAsk) and ask.form is not None:
            return {"data": ask.form}
        if ask.body is None:
            return {}
        return {"content": ask.body if isinstance(ask.body, str) else json.dumps(ask.body)}

    async def _send(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response | str:
        try:
            limits = {"deadline_seconds": DEADLINE_SECONDS}
            return await self._http.request(method, url, extensions=limits, **options)
        except httpx.TimeoutException:
            return f"No reply came within {DEADLINE_SECONDS} seconds."
        except httpx.RequestError as error:
            return f"No whole reply came: {error}"


def _told(sent: httpx.Response | str) -> Outcome:
    if isinstance(sent, str):
        return Outcome(sent, failed=True)
    head = [f"{name}: {sent.headers[name]}" for name in SHOWN_HEADERS if name in sent.headers]
    head += [f"url: {sent.url}"] * bool(sent.history)
    body = sent.text
    if len(body) > MAX_REPLY_CHARACTERS:
        body = f"{body[:MAX_REPLY_CHARACTERS]}\n[Cut at {MAX_REPLY_CHARACTERS:,} characters. Ask for less.]"
    return Outcome("\n".join([f"HTTP {sent.status_code}", *head, "", body]), failed=sent.is_error)
