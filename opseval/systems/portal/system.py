"""The `portal` system: puts one trial's account behind the shared app."""

from collections.abc import Iterable, MutableMapping
from dataclasses import replace
from typing import Any

from starlette.requests import cookie_parser

from opseval.formats.http import Reply, Request, json_reply, parse_json
from opseval.history.operations import Call, Operation
from opseval.systems.base import Handled
from opseval.systems.portal import app, pages
from opseval.systems.portal.account import COOKIE, USERNAME, Account, Visit
from opseval.world.world import World

OPENAPI_PATH = "/api/openapi.json"
MAX_JSON_VALUES = 5000


class PortalSystem:
    def __init__(self, world: World, url: str) -> None:
        self._world = world
        self._account = Account(world, url)

    def access(self) -> dict[str, Any]:
        account = self._account
        return {
            "url": account.url,
            "openapi_url": account.url + OPENAPI_PATH,
            "username": USERNAME,
            "password": account.password,
            "totp_secret": account.totp.secret,
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        subject = f"{request.method} {request.target}"
        if request.path == OPENAPI_PATH:
            return (Call(operation=Operation.DESCRIBE, subject=subject),)
        for route in app.ROUTES:
            if request.method in (route.methods or ()) and (match := route.path_regex.match(_path(request))):
                operation = Operation(route.name)
                if route.endpoint in pages.SEARCH_FORMS and not request.query:
                    operation = Operation.DESCRIBE  # an empty form asks the payer nothing
                return (
                    Call(operation=operation, subject=subject, payer_id=match.groupdict().get("payer_id")),
                )
        return ()

    async def handle(self, request: Request) -> Handled:
        if request.path == OPENAPI_PATH:
            return Handled(
                json_reply(200, app.portal_app().openapi() | {"servers": [{"url": self._account.url}]})
            )
        if app.is_api(request.path) and request.body and (problem := _json_problem(request.body)):
            return Handled(self.refuse(request, 400, problem))
        visit = self._visit(request)
        reply = await _call_app(request, visit)
        if visit.login:  # After the reply, since a poll can skip the clock past the idle limit.
            self._world.logins.renew(visit.login)
        changes = tuple(change for payer in self._world.payers.values() for change in payer.take_changes())
        return Handled(replace(reply, refused=visit.refused), changes, tuple(visit.told))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        response = app.refusal(self._visit(request), request.path, status, message)
        return _reply(status, response.raw_headers, bytes(response.body))

    def revoke(self, request: Request) -> bool:
        return self._world.logins.revoke("portal", _token(request))

    def _visit(self, request: Request) -> Visit:
        return Visit(self._account, self._world.logins.find("portal", _token(request)))


def _path(request: Request) -> str:
    return request.path.rstrip("/") or "/"


def _token(request: Request) -> str | None:
    """The API takes no cookie, which would need a CSRF token."""
    if app.is_api(request.path):
        return request.authorization("bearer")
    return cookie_parser(request.headers.get("cookie", "")).get(COOKIE)


def _json_problem(body: bytes) -> str | None:
    """Refuses what the app's own parser would take, or would take too long over."""
    if body.count(b",") > MAX_JSON_VALUES:
        return f"The body has more than {MAX_JSON_VALUES} values."
    try:
        parse_json(body)
    except ValueError as error:
        return f"The body is not valid JSON: {error}."
    return None


async def _call_app(request: Request, visit: Visit) -> Reply:
    messages: list[MutableMapping[str, Any]] = []

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": request.body}

    async def send(message: MutableMapping[str, Any]) -> None:
        messages.append(message)

    scope = {
        "type": "http",
        "method": request.method,
        "path": _path(request),
        "query_string": request.query.encode(),
        "headers": [(name.encode(), value.encode()) for name, value in request.headers.items()],
        "state": {"visit": visit},
    }
    await app.portal_app()(scope, receive, send)
    return _reply(
        messages[0]["status"], messages[0]["headers"], b"".join(each.get("body", b"") for each in messages)
    )


def _reply(status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> Reply:
    return Reply(
        status, {name.decode(): value.decode() for name, value in headers if name != b"content-length"}, body
    )
