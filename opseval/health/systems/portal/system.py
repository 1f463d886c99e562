"""The `portal` system: puts one trial's account behind the shared app."""

import asyncio
import copy
from collections.abc import Iterable, MutableMapping
from dataclasses import replace
from typing import Any

from fastapi.routing import APIRoute
from pydantic_core import to_json

from opseval.core.http import Reply, Request, parse_json
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.operations import (
    OTHER_REQUEST,
    PAYER_ATTACH,
    PAYER_CALL,
    PAYER_CANCEL,
    PAYER_OPERATIONS,
    PAYER_SUBMIT,
    described,
)
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.pages import cookie_in
from opseval.health.systems.portal import app, attachments, mutants, oversized, pages, sign_in, uploads
from opseval.health.systems.portal.account import COOKIE, PASSWORD_GIVEN, SIGNED_IN, Account, PortalContext
from opseval.health.systems.portal.addresses import page_with_form
from opseval.health.systems.portal.fields import fields_in
from opseval.health.systems.portal.layouts import REDESIGN
from opseval.health.systems.portal.reference.api import Portal
from opseval.health.systems.portal.tools import PortalTools
from opseval.health.values import HealthCall
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld

OPENAPI_PATH = "/api/openapi.json"
MAX_JSON_VALUES = 5000
NOT_OFFERED = (PAYER_CALL, PAYER_CANCEL, OTHER_REQUEST)


class PortalSystem(HealthSystem):
    """The payers' portal, with its pages and its JSON API."""

    name = "portal"
    operations = described(LOGIN, DESCRIBE, *(each for each in PAYER_OPERATIONS if each not in NOT_OFFERED))
    access_keys = ("url", "openapi_url", "username", "password", "totp_secret")
    credential_keys = ("username", "password", "totp_secret", "auth", "token")
    is_channel = True
    is_portal = True
    tools_type = PortalTools
    reference_type = Portal
    mutant_modules = (mutants,)
    fields_in = staticmethod(fields_in)

    @classmethod
    def warm_up(cls) -> None:
        app.portal_app().openapi()

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._account = Account(world, url)
        self._one_at_a_time = asyncio.Lock()  # so that what is committed belongs to one request

    def access(self) -> dict[str, Any]:
        account = self._account
        return {
            "url": account.url,
            **({"openapi_url": account.url + OPENAPI_PATH} if self.world.settings.portal_api else {}),
            "username": account.username,
            "password": account.password,
            "totp_secret": account.totp.secret,
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        subject = f"{request.method} {request.target}"
        if app.is_api(request.path) and not self.world.settings.portal_api:
            return ()
        if request.path == OPENAPI_PATH:
            return (HealthCall(operation=DESCRIBE, subject=subject),)
        route, parameters = _route(request)
        if route is None:
            return ()
        operation = route.name
        if route.endpoint in pages.SEARCH_FORMS and not request.query:
            operation = DESCRIBE  # an empty form asks the payer nothing
        if route.endpoint is attachments.go_on and uploads.has_file(request.body):
            operation = PAYER_ATTACH
        return (HealthCall(operation=operation, subject=subject, payer_id=parameters.get("payer_id")),)

    async def handle(self, request: Request) -> Handled:
        context = self._form_context(request)
        if app.is_api(request.path) and not self.world.settings.portal_api:
            return Handled(self.refuse(request, 404, "This portal has no API. Use its pages."))
        if request.path == OPENAPI_PATH:
            return Handled(Reply.json(200, self._openapi(context)), quirks=tuple(context.quirks_met))
        problem = _json_problem(request.body) if app.is_api(request.path) and request.body else None
        if problem:
            return Handled(self.refuse(request, 400, problem))
        async with self._one_at_a_time:
            if self._is_renamed(request, context):
                reply = await _call_renamed(request, context)
            else:
                reply = await _call_app(request, context)
            changes = self.world.take_changes()
        if context.login:  # After the reply, since a poll can skip the clock past the idle limit.
            self.world.logins.renew(context.login)
        return Handled(
            replace(reply, refused=context.refused),
            changes,
            tuple(context.determinations),
            tuple(context.quirks_met),
        )

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        response = app.refusal(self._context(request), request.path, status, message)
        return _reply(status, response.raw_headers, bytes(response.body))

    def refuse_oversized(self, request: Request, message: str) -> Handled:
        context = self._form_context(request)
        route, parameters = _route(request)
        response = oversized.upload_page(context, route.endpoint, parameters) if route else None
        response = response or app.refusal(context, request.path, 413, message)
        reply = _reply(413, response.raw_headers, bytes(response.body))
        return Handled(reply, (), tuple(context.determinations), tuple(context.quirks_met))

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke("portal", _token(request))

    def challenge(self, request: Request) -> bool:
        context = self._context(request)
        if not (context.login and context.has_scope(SIGNED_IN)):
            return False
        context.login.scopes = (PASSWORD_GIVEN,)
        return True

    def sign_in_page(self, request: Request) -> Reply:
        response = sign_in.sign_in_page(self._context(request), expired=True)
        return _reply(200, response.raw_headers, bytes(response.body))

    def _is_renamed(self, request: Request, context: PortalContext) -> bool:
        """Whether this is a submission to the API whose fields have the redesign's names."""
        submits = any(call.operation == PAYER_SUBMIT for call in self.describe(request))
        return (
            submits
            and app.is_api(request.path)
            and context.has_scope(SIGNED_IN)
            and context.meets(Quirk.NEW_LAYOUT)
        )

    def _openapi(self, context: PortalContext) -> dict[str, Any]:
        document: dict[str, Any] = app.portal_app().openapi() | {"servers": [{"url": self._account.url}]}
        if context.meets(Quirk.NEW_LAYOUT):
            document = copy.deepcopy(document)
            schema = document["components"]["schemas"]["NewAuthorization"]
            schema["properties"] = REDESIGN.swap_keys(schema["properties"])
            schema["required"] = [REDESIGN.swap(name) for name in schema["required"]]
        return document

    def _context(self, request: Request) -> PortalContext:
        return PortalContext(self._account, self.world.logins.find("portal", _token(request)))

    def _form_context(self, request: Request) -> PortalContext:
        """Returns the context of a request that the portal itself answers, which may post a form.

        A fault's page has none of this, so that to reload it sends the request again.
        """
        context = self._context(request)
        if request.method == "POST" and _route(request)[0]:
            context.form_page = page_with_form(_path(request))
        return context


def _route(request: Request) -> tuple[APIRoute | None, dict[str, str]]:
    """Returns the route that takes a request, if any does, and the parameters in its path."""
    for route in app.ROUTES:
        if request.method in (route.methods or ()) and (match := route.path_regex.match(_path(request))):
            return route, match.groupdict()
    return None, {}


def _path(request: Request) -> str:
    return request.path.rstrip("/") or "/"


def _token(request: Request) -> str | None:
    """Returns the request's session token. The API takes no cookie, which would need a CSRF token."""
    if app.is_api(request.path):
        return request.authorization("bearer")
    return cookie_in(request, COOKIE)


def _json_problem(body: bytes) -> str | None:
    """Returns why a body is refused, though the app's parser would take it or be slow over it."""
    if body.count(b",") > MAX_JSON_VALUES:
        return f"The body has more than {MAX_JSON_VALUES} values."
    try:
        parse_json(body)
    except ValueError as error:
        return f"The body is not valid JSON: {error}."
    return None


async def _call_renamed(request: Request, context: PortalContext) -> Reply:
    """Calls the app, which knows only the usual names, swapping them on the way in and in a refusal."""
    body = to_json(REDESIGN.swap_keys(parse_json(request.body))) if request.body else b""
    reply = await _call_app(replace(request, body=body), context)
    if not reply.failed:
        return reply
    refusal = parse_json(reply.body)
    return reply.with_data(refusal | {"fields": REDESIGN.swap_keys(refusal["fields"])})


async def _call_app(request: Request, context: PortalContext) -> Reply:
    """Returns the shared app's reply, by calling it as an ASGI server would."""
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
        "state": {"context": context},
    }
    await app.portal_app()(scope, receive, send)
    return _reply(
        messages[0]["status"], messages[0]["headers"], b"".join(each.get("body", b"") for each in messages)
    )


def _reply(status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> Reply:
    return Reply(
        status, {name.decode(): value.decode() for name, value in headers if name != b"content-length"}, body
    )
