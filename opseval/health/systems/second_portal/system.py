"""The `second-portal` system: two pages, and the calls that their scripts make."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from opseval.core.events import Sent
from opseval.core.http import Reply, Request
from opseval.core.models import first_problem
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.operations import described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.fields import SentField, body_fields, query_fields
from opseval.health.systems.pages import PAGE_HEADERS, cookie_in, session_cookie, templates_of
from opseval.health.systems.second_portal import arguments, mutants
from opseval.health.systems.second_portal.calls import CALLS, Calls, CallType, toast
from opseval.health.systems.second_portal.reference import SecondPortal
from opseval.health.systems.second_portal.tools import SecondPortalTools
from opseval.health.values import HealthCall
from opseval.health.world.intake import Duplicate, NotFound, NotRequired, Refusal
from opseval.health.world.world import HealthWorld

COOKIE = "quayside"
USER_ID = "clinic-4471"
IDLE_SECONDS = 10 * 60
MAX_COMMAS = 5000
PAGES = {"": "shell.html", "/form": "form.html"}
SIGN_IN = "/calls/sign-in"
FREE_FIELDS = ("clinician_name", "statement")
UNJUDGED_FIELDS = ("text", "file.content_base64", "files.content_base64")  # a search, and what the ledger has
KNOWN_FIELDS = {
    "file.name",
    "files.name",
    *(name for each in CALLS.values() for name in each.arguments.model_fields),
}


class SecondPortalSystem(HealthSystem):
    """A payers' portal that is a JavaScript application."""

    name = "second-portal"
    operations = described(LOGIN, *(name for each in CALLS.values() for name in each.operations))
    access_keys = ("url", "username", "password")
    credential_keys = ("username", "password")
    is_channel = True
    is_portal = True
    stands_in_for = ("portal",)
    tools_type = SecondPortalTools
    reference_type = SecondPortal
    mutant_modules = (mutants,)

    @staticmethod
    def fields_in(sent: Sent) -> Iterator[SentField]:
        yield from query_fields(sent)
        for field in body_fields(sent):
            if field.name.startswith("replies."):
                yield SentField(field.name.removeprefix("replies."), field.text, "answer")
            elif field.name not in UNJUDGED_FIELDS:
                is_token = field.name in KNOWN_FIELDS and field.name not in FREE_FIELDS
                yield SentField(field.name, field.text, "token" if is_token else "text")

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._user_id = world.accounts.of(self.name).name or USER_ID
        self._passphrase = world.accounts.secret(self.name, "password")

    def access(self) -> dict[str, Any]:
        return {"url": self.url, "username": self._user_id, "password": self._passphrase}

    def describe(self, request: Request) -> tuple[Call, ...]:
        if request.path.rstrip("/") in PAGES:
            return (HealthCall(operation=DESCRIBE, subject=request.path),)
        if request.path == SIGN_IN:
            return (HealthCall(operation=LOGIN, subject=request.path),)
        call = _call_type(request)
        if call is None:
            return ()
        about = _about(request)
        subject = " ".join((request.path, *about.values()))
        return tuple(
            HealthCall(operation=each, subject=subject, payer_id=about.get("plan"))
            for each in call.operations
        )

    async def handle(self, request: Request) -> Handled:
        if (page := PAGES.get(request.path.rstrip("/"))) and request.method in ("GET", "HEAD"):
            login = self.world.logins.find(self.name, cookie_in(request, COOKIE))
            return Handled(self._page(page, is_signed_in=login is not None))
        call = _call_type(request)
        if call is None and (request.method, request.path) != ("POST", SIGN_IN):
            return Handled(self.refuse(request, 404, "There is nothing here."))
        if request.media_type != "application/json" or request.body.count(b",") > MAX_COMMAS:
            return Handled(self.refuse(request, 400, f"Send JSON, with at most {MAX_COMMAS} values."))
        try:
            return self._perform(call, request) if call else Handled(self._sign_in(request))
        except ValidationError as error:
            return Handled(self.refuse(request, 422, first_problem(error)[:300]))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        if request.path.rstrip("/") in PAGES:
            return Reply(status, PAGE_HEADERS, self._page("error.html", message=message).body)
        return Reply.json(status, toast(message, "error"))

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke(self.name, cookie_in(request, COOKIE))

    def sign_in_page(self, request: Request) -> Reply:
        return self._page("shell.html", is_signed_in=False)

    def _page(self, template: str, **values: object) -> Reply:
        found = templates_of("opseval.health.systems.second_portal").get_template(template)
        html = found.render(base=self.url, today=str(self.world.clock.now.date()), **values)
        return Reply(200, PAGE_HEADERS, html.encode())

    def _sign_in(self, request: Request) -> Reply:
        given = arguments.SignIn.model_validate_json(request.body)
        if (given.user_id.strip().lower(), given.passphrase) != (self._user_id.lower(), self._passphrase):
            return self.refuse(request, 401, "We don't know that user ID and passphrase.")
        token = self.world.logins.open(self.name, IDLE_SECONDS).token
        return Reply.json(200, {"signed_in": True}).with_headers(session_cookie(COOKIE, token, self.url))

    def _perform(self, call: CallType, request: Request) -> Handled:
        login = self.world.logins.find(self.name, cookie_in(request, COOKIE))
        if login is None:
            return Handled(self.refuse(request, 401, "You are signed out."))
        calls = Calls(self.world.payers_on(self.name))
        try:
            reply = Reply.json(200, call.perform(calls, call.arguments.model_validate_json(request.body)))
        except Refusal as refusal:
            if isinstance(refusal, NotRequired):
                calls.told.append(refusal.determination)
            reply = self.refuse(
                request, {NotFound: 404, Duplicate: 409}.get(type(refusal), 422), str(refusal)
            )
        self.world.logins.renew(login)  # only now, since a look can skip the clock past the idle limit
        return Handled(reply, self.world.take_changes(), tuple(calls.told))


def _call_type(request: Request) -> CallType | None:
    is_call = request.method == "POST" and request.path.startswith("/calls/")
    return CALLS.get(request.path.removeprefix("/calls/")) if is_call else None


def _about(request: Request) -> dict[str, str]:
    """Returns the arguments that tell one call from another of its kind."""
    try:
        about = arguments.About.model_validate_json(request.body)
    except ValidationError:
        return {}
    return {name: value[:300] for name, value in about if value}
