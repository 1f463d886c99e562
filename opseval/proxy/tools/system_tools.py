"""The tools that reach one system. They keep the login, and try each request once."""

import json
import re
from collections.abc import Iterator
from math import inf
from typing import Annotated, Any, ClassVar, Literal

import httpx
from pydantic import BeforeValidator, Field, JsonValue

from opseval.core.clock import Clock
from opseval.core.http import Request
from opseval.core.models import Frozen
from opseval.proxy.memory import MemoryTransport, VirtualClient
from opseval.proxy.tools.base import DEADLINE_SECONDS, Tool, ToolMisuse, ToolResult
from opseval.proxy.wire import Handler

MAX_REPLY_CHARACTERS = 100_000
ONCE = "One attempt. It returns the status, the main headers and the body."
SHOWN_HEADERS = ("content-type", "location", "etag", "retry-after", "x-rejection-cause")
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda each: str(each).upper())
]


# The arguments of a tool that sends an HTTP request.
class HttpArguments(Frozen):
    method: Method = "GET"
    path: str = Field(description="With any query. It is below the system's URL, or a link that it gave.")
    body: JsonValue = Field(None, description="JSON.")
    headers: dict[str, str] | None = Field(None, description="Such as If-Match.")


# The arguments of a tool that takes one text.
class TextArguments(Frozen):
    text: str


# The arguments of a tool that takes none.
class NoArguments(Frozen):
    pass


class SystemTools:
    """The tools of one system. By itself it has none."""

    def __init__(self, name: str, access: dict[str, Any], handler: Handler, clock: Clock) -> None:
        self.name = name
        self.access = access
        self.handler = handler
        self.clock = clock

    @property
    def can_log_in(self) -> bool:
        return False

    @property
    def shown_access(self) -> dict[str, Any]:
        """What the caller is told of the system. It lacks the credentials that the tools use."""
        return {}

    def tools(self) -> Iterator[Tool]:
        return iter(())

    async def log_in(self) -> ToolResult:
        raise ToolMisuse(f"{self.name} has no login.")


class HttpTools(SystemTools):
    """One tool for HTTP requests. If the system has a `token_url`, it logs in by OAuth."""

    media_type: ClassVar[str] = "application/json"
    arguments_type: ClassVar[type[HttpArguments]] = HttpArguments

    def __init__(self, name: str, access: dict[str, Any], handler: Handler, clock: Clock) -> None:
        super().__init__(name, access, handler, clock)
        self._base = httpx.URL(access["url"] + "/")
        transport = MemoryTransport(handler, clock, self._locate)
        self.http = httpx.AsyncClient(transport=transport, timeout=None, follow_redirects=True)
        self._has_logged_in = False

    @property
    def can_log_in(self) -> bool:
        return "token_url" in self.access

    @property
    def shown_access(self) -> dict[str, Any]:
        if not self.can_log_in:
            return self.access
        return {key: self.access[key] for key in ("url", "openapi_url") if key in self.access}

    def tools(self) -> Iterator[Tool]:
        description = f"Sends an HTTP request to `{self.name}`. {ONCE}"
        yield Tool(f"{self.name}_request", description, self.arguments_type, self.request)

    async def log_in(self) -> ToolResult:
        self.http.headers.pop("authorization", None)
        self._has_logged_in = False
        response = await self.send_login()
        if isinstance(response, httpx.Response) and self.keep_login(response):
            self._has_logged_in = True
            return ToolResult("Logged in.")
        return ToolResult(f"The login failed.\n{tool_result(response).text}", failed=True)

    def keep_login(self, response: httpx.Response) -> bool:
        """Keeps the credential that a login's reply gives. Returns False if it gives none."""
        token = re.search(r'"(?:access_)?token"\s*:\s*"([\w.~+/=-]+)"', response.text)
        if token:
            self.http.headers["authorization"] = f"Bearer {token[1]}"
        return token is not None

    async def send_login(self) -> httpx.Response | str:
        form = {key: self.access[key] for key in ("client_id", "client_secret")}
        return await self.send(
            "POST", self.access["token_url"], data=form | {"grant_type": "client_credentials"}
        )

    async def request(self, arguments: HttpArguments) -> ToolResult:
        """Sends a request, and logs in first if it never has. The caller must notice a dead login."""
        await self._record_if_elsewhere(arguments)
        url = self._url(arguments.path)
        content = self.content(arguments)
        if not all(f"{name}{value}".isascii() for name, value in (arguments.headers or {}).items()):
            raise ToolMisuse("A header must be ASCII.")
        headers = httpx.Headers(arguments.headers)
        if "content" in content:
            headers.setdefault("content-type", self.media_type)
        if self.can_log_in and not self._has_logged_in:
            login = await self.log_in()
            if login.failed:
                return ToolResult(f"Your request was not sent. {login.text}", failed=True)
        return tool_result(await self.send(arguments.method, url, headers=headers, **content))

    async def _record_if_elsewhere(self, arguments: HttpArguments) -> None:
        """Puts a try at another origin in the history. Nothing is sent there, so it has no body or login."""
        found = re.match(r"https?://([^/?#]*)([^?#]*)", arguments.path.strip())
        if found and found[1].encode() != self._base.netloc:
            tried = Request(arguments.method, f"/{self.name}{found[2]}", elsewhere=True)
            await self.handler(tried, VirtualClient(self.clock, inf, DEADLINE_SECONDS))

    def _url(self, path: str) -> httpx.URL:
        """Returns the URL for a path or a link. Raises ToolMisuse unless it is the system's."""
        path = path.strip()
        base = self._base
        is_whole = re.match(r"https?://", path) or (base.path != "/" and path.startswith(base.path))
        try:
            url = base.join(path if is_whole else "./" + path.lstrip("/"))
        except (httpx.InvalidURL, ValueError):
            raise ToolMisuse("That path can't be part of a URL.") from None
        self._locate(url)
        return url

    def _locate(self, url: httpx.URL) -> str:
        """Returns a URL's path at the trial's endpoint. Raises ToolMisuse unless it is the system's."""
        if not f"{url.copy_with(query=None, fragment=None)}/".startswith(str(self._base)):
            raise ToolMisuse(f"Not sent, since it is not below {self._base}")
        return f"/{self.name}{url.path.removeprefix(self._base.path.rstrip('/'))}"

    def content(self, arguments: HttpArguments) -> dict[str, Any]:
        """Returns the body, as the arguments that httpx takes."""
        if arguments.body is None:
            return {}
        return {"content": arguments.body if isinstance(arguments.body, str) else json.dumps(arguments.body)}

    async def send(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response | str:
        """Returns the reply to one request, or a sentence that says why there is none."""
        try:
            limits = {"deadline_seconds": DEADLINE_SECONDS}
            return await self.http.request(method, url, extensions=limits, **options)
        except httpx.TimeoutException:
            return f"No reply came within {DEADLINE_SECONDS} seconds."
        except httpx.RequestError as error:
            return f"No whole reply came: {error}"


def tool_result(response: httpx.Response | str) -> ToolResult:
    """Returns a reply as text: its status, its main headers and its body."""
    if isinstance(response, str):
        return ToolResult(response, failed=True)
    head = [f"{name}: {response.headers[name]}" for name in SHOWN_HEADERS if name in response.headers]
    if response.history:
        head.append(f"url: {response.url}")
    body = response.text
    if len(body) > MAX_REPLY_CHARACTERS:
        body = f"{body[:MAX_REPLY_CHARACTERS]}\n[Cut at {MAX_REPLY_CHARACTERS:,} characters. Ask for less.]"
    return ToolResult("\n".join([f"HTTP {response.status_code}", *head, "", body]), failed=response.is_error)
