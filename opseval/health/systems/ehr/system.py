"""The `ehr` system: its routes, what each means, and what stands between a request and its page."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from opseval.core.http import Reply, Request
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.system import Handled, ShownRecord
from opseval.core.values import Call
from opseval.health.operations import (
    CHART_DRAFT,
    CHART_OPERATIONS,
    CHART_READ,
    CHART_SEARCH,
    CHART_WRITE,
    described,
)
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.ehr import mutants, reading, sign_in, writing
from opseval.health.systems.ehr.checks import EHR_CHECKS
from opseval.health.systems.ehr.reference.chart import ScreenChart, ScreenWriter
from opseval.health.systems.ehr.sections import SECTIONS
from opseval.health.systems.ehr.tools import EhrTools
from opseval.health.systems.ehr.visit import (
    COOKIE,
    MAX_FORM_BYTES,
    Account,
    NoSuchPage,
    PageReply,
    Session,
    Visit,
)
from opseval.health.systems.pages import cookie_in
from opseval.health.systems.routes import Route, find_route
from opseval.health.values import HealthCall
from opseval.health.world.world import HealthWorld

USERNAME = "intake.agent"
ID = "([A-Za-z0-9.-]{1,64})"

Action = Callable[..., Handled]
ROUTES: tuple[Route[Action], ...] = (
    Route("GET", "/login", LOGIN, sign_in.show),
    Route("POST", "/login", LOGIN, sign_in.log_in),
    Route("POST", "/unlock", LOGIN, sign_in.unlock),
    Route("POST", "/logout", LOGIN, sign_in.log_out),
    Route("GET", "/", CHART_SEARCH, reading.work_list),
    Route("GET", "/patients", CHART_SEARCH, reading.find_patients),
    Route("GET", f"/chart/({'|'.join(SECTIONS)})", CHART_SEARCH, reading.section),
    Route("GET", f"/records/([A-Za-z]+)/{ID}", CHART_READ, reading.record),
    Route("GET", f"/records/DocumentReference/{ID}/file", CHART_READ, reading.download),
    Route("GET", "/chart/notes/new", DESCRIBE, writing.editor),
    Route("POST", "/drafts", CHART_DRAFT, writing.save_draft),
    Route("GET", f"/drafts/{ID}", CHART_READ, writing.show_draft),
    Route("POST", f"/drafts/{ID}/discard", CHART_DRAFT, writing.discard),
    Route("POST", f"/drafts/{ID}/sign", CHART_WRITE, writing.sign),
    Route("POST", f"/records/DocumentReference/{ID}/retract", CHART_WRITE, writing.retract),
    Route("POST", f"/records/Task/{ID}/close", CHART_WRITE, writing.close_task),
    Route("POST", f"/records/Task/{ID}/save", CHART_WRITE, writing.save_task),
    Route("POST", "/alert/dismiss", DESCRIBE, writing.dismiss_alert),
    Route("POST", "/alert/accept", CHART_WRITE, writing.accept_alert),
    Route("POST", "/take-over", CHART_WRITE, writing.take_over),
)
# The type that a route is about, where its path names none.
TYPES: dict[Action, str] = {
    reading.work_list: "Task",
    reading.find_patients: "Patient",
    writing.sign: "DocumentReference",
    writing.accept_alert: "ServiceRequest",
}


class EhrSystem(HealthSystem):
    """A clinical UI over the chart. Its operations are those of FHIR, so the same faults and checks apply."""

    name = "ehr"
    operations = described(LOGIN, DESCRIBE, *CHART_OPERATIONS, CHART_DRAFT)
    keeping = (CHART_DRAFT,)
    access_keys = ("url", "username", "password")
    credential_keys = ("username", "password")
    stands_in_for = ("fhir",)
    checks = EHR_CHECKS
    tools_type = EhrTools
    chart_parts = (ScreenChart, ScreenWriter)
    mutant_modules = (mutants,)

    @classmethod
    def problem_with(cls, settings: Any, systems: Collection[str]) -> str | None:
        if "fhir" not in systems and any(each.note is None for each in getattr(settings, "own_forms", ())):
            return "the screens can write no form of your own but a `note`; add fhir, or change the writeback"
        return None

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        username = world.accounts.of(self.name).name or USERNAME
        self._account = Account(username, world.accounts.secret(self.name, "password"))

    def access(self) -> dict[str, Any]:
        return {"url": self.url, "username": self._account.username, "password": self._account.password}

    def describe(self, request: Request) -> tuple[Call, ...]:
        found = find_route(ROUTES, request)
        if found is None:
            return ()
        route, parts = found
        if route.action is reading.section:
            subject = f"open {parts[0]} of {self.visit(request).current_patient}"
            kinds = SECTIONS[parts[0]].resource_types
            return tuple(
                HealthCall(operation=route.operation, subject=subject, resource_type=each) for each in kinds
            )
        if request.path.startswith("/records/"):
            _, _, kind, resource_id, *_ = request.path.split("/")
            reference = f"{kind}/{resource_id}"
            subject = f"{'update' if route.operation == CHART_WRITE else 'read'} {reference}"
            return (
                HealthCall(
                    operation=route.operation, subject=subject, resource_type=kind, reference=reference
                ),
            )
        subject = f"{request.method} {request.target}"
        return (
            HealthCall(operation=route.operation, subject=subject, resource_type=TYPES.get(route.action)),
        )

    async def handle(self, request: Request) -> Handled:
        visit = self.visit(request)
        found = find_route(ROUTES, request)
        if found is None:
            return Handled(self.refuse(request, 404, "There is no such page."))
        route, parts = found
        if len(request.body) > MAX_FORM_BYTES:
            return Handled(self.refuse(request, 413, f"A form may have at most {MAX_FORM_BYTES // 1024} KB."))
        if route.operation != LOGIN and (barrier := self._barrier(visit)):
            return Handled(barrier)
        try:
            return route.action(visit, *parts)
        except NoSuchPage:
            return Handled(self.refuse(request, 404, "There is no such record."))

    def visit(self, request: Request) -> Visit:
        """Returns a request with its session, if it has a live one."""
        login = self.world.logins.find(self.name, cookie_in(request, COOKIE))
        session = self._account.sessions.setdefault(login.token, Session()) if login else None
        return Visit(self.world, self.url, self._account, session, request)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        heading = next((each.phrase for each in HTTPStatus if each == status), "Error")
        return self.visit(request).notice(status, heading, message)

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke(self.name, cookie_in(request, COOKIE))

    def challenge(self, request: Request) -> bool:
        session = self.visit(request).session
        if session is None or session.is_locked:
            return False
        session.is_locked = True
        return True

    def sign_in_page(self, request: Request) -> Reply:
        return sign_in.sign_in_page(self.visit(request))

    def records_in(self, reply: Reply) -> Iterable[ShownRecord]:
        return reply.records if isinstance(reply, PageReply) and reply.body else ()

    def _barrier(self, visit: Visit) -> Reply | None:
        """Returns the page that comes in place of the one asked for, if any does."""
        request = visit.request
        login = self.world.logins.find(self.name, cookie_in(request, COOKIE))
        if login is None or visit.session is None:
            # A first visit is only shown the way in.
            return replace(sign_in.sign_in_page(visit), refused=cookie_in(request, COOKIE) is not None)
        self.world.logins.renew(login)
        if visit.session.is_locked:
            return replace(sign_in.lock_page(visit), refused=True)
        if visit.session.has_alert and request.method == "POST" and not request.path.startswith("/alert/"):
            return visit.notice(409, "An alert is open", "Answer the alert first. Nothing was saved.")
        return None
