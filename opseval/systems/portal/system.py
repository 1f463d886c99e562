"""The `portal` system: puts one trial's account behind the shared app."""

import asyncio
import copy
from collections.abc import Iterable, MutableMapping
from dataclasses import replace
from typing import Any

from pydantic_core import to_json
from starlette.requests import cookie_parser

from opseval.formats.http import Reply, Request, json_reply, parse_json
from opseval.history.operations import Call, Operation
from opseval.systems.base import Handled, System
from opseval.systems.portal import app, pages, sign_in
from opseval.systems.portal.account import COOKIE, PASSWORD_GIVEN, SIGNED_IN, Account, Visit
from opseval.systems.portal.layouts import REDESIGN
from opseval.world.quirks import Quirk
from opseval.world.world import World

OPENAPI_PATH = "/api/openapi.json"
MAX_JSON_VALUES = 5000


class PortalSystem(System):
    def __init__(self, world: World, url: str) -> None:
        self._world = world
        self._account = Account(world, url)
        self._one_at_a_time = asyncio.Lock()  # so that what is committed belongs to one request

    def access(self) -> dict[str, Any]:
        account = self._account
        return {
            "url": account.url,
            **({"openapi_url": account.url + OPENAPI_PATH} if self._world.options.portal_api else {}),
            "username": account.username,
            "password": account.password,
            "totp_secret": account.totp.secret,
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        subject = f"{request.method} {request.target}"
        if app.is_api(request.path) and not self._world.options.portal_api:
            return ()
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
        visit = self._visit(request)
        if app.is_api(request.path) and not self._world.options.portal_api:
            return Handled(self.refuse(request, 404, "This portal has no API. Use its pages."))
        if request.path == OPENAPI_PATH:
            return Handled(json_reply(200, self._openapi(visit)), quirks=tuple(visit.quirks_met))
        if app.is_api(request.path) and request.body and (problem := _json_problem(request.body)):
            return Handled(self.refuse(request, 400, problem))
        async with self._one_at_a_time:
            reply = await (_call_renamed if self._is_renamed(request, visit) else _call_app)(request, visit)
            changes = self._world.take_changes()
        if visit.login:  # After the reply, since a poll can skip the clock past the idle limit.
            self._world.logins.renew(visit.login)
        return Handled(
            replace(reply, refused=visit.refused), changes, tuple(visit.told), tuple(visit.quirks_met)
        )

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        response = app.refusal(self._visit(request), request.path, status, message)
        return _reply(status, response.raw_headers, bytes(response.body))

    def revoke(self, request: Request) -> bool:
        return self._world.logins.revoke("portal", _token(request))

    def challenge(self, request: Request) -> bool:
        visit = self._visit(request)
        if not (visit.login and visit.reached(SIGNED_IN)):
            return False
        visit.login.scopes = (PASSWORD_GIVEN,)
        return True

    def sign_in_page(self, request: Request) -> Reply:
        response = sign_in.sign_in_page(self._visit(request), expired=True)
        return _reply(200, response.raw_headers, bytes(response.body))

    def _is_renamed(self, request: Request, visit: Visit) -> bool:
        submits = any(call.operation is Operation.SUBMIT for call in self.describe(request))
        return (
            submits
            and app.is_api(request.path)
            and visit.reached(SIGNED_IN)
            and visit.meets(Quirk.NEW_LAYOUT)
        )

    def _openapi(self, visit: Visit) -> dict[str, Any]:
        document: dict[str, Any] = app.portal_app().openapi() | {"servers": [{"url": self._account.url}]}
        if visit.meets(Quirk.NEW_LAYOUT):
            document = copy.deepcopy(document)
            schema = document["components"]["schemas"]["NewAuthorization"]
            schema["properties"] = REDESIGN.swap_keys(schema["properties"])
            schema["required"] = [REDESIGN.swap(name) for name in schema["required"]]
        return document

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


async def _call_renamed(request: Request, visit: Visit) -> Reply:
    """The app knows only the usual names, so they are swapped on the way in and in a refusal."""
    body = request.body and to_json(REDESIGN.swap_keys(parse_json(request.body)))
    reply = await _call_app(replace(request, body=body), visit)
    if not reply.failed:
        return reply
    refusal = parse_json(reply.body)
    return reply.with_data(refusal | {"fields": REDESIGN.swap_keys(refusal["fields"])})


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
