"""What the screens remember, and one request's view of that."""

from dataclasses import dataclass, field
from typing import Any

from opseval.core.http import Reply, Request, parse_parameters
from opseval.core.system import Handled, ShownRecord
from opseval.core.values import Change
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.ehr.sections import SECTIONS
from opseval.health.systems.ehr.views import Views
from opseval.health.systems.pages import PAGE_HEADERS, templates_of
from opseval.health.world.world import HealthWorld

COOKIE = "ehr_session"
COLLEAGUE = "the front desk"
MAX_FORM_BYTES = 256 * 1024


@dataclass
class Session:
    """One sign-in. All of a browser's tabs share it, and so share its current patient."""

    patient: str | None = None
    is_locked: bool = False
    has_alert: bool = False


@dataclass(frozen=True)
class Draft:
    """A note that is not yet signed."""

    id: str
    patient: str
    title: str
    text: str


@dataclass
class Account:
    """The agent's login, and what lasts from one of its sessions to the next."""

    username: str
    password: str
    sessions: dict[str, Session] = field(default_factory=dict)  # by token
    drafts: dict[str, Draft] = field(default_factory=dict)
    signed: dict[str, str] = field(default_factory=dict)  # the note that each draft became
    is_locked_out: bool = False  # of a chart, by a colleague
    has_taken_over: bool = False


@dataclass(frozen=True)
class PageReply(Reply):
    """A page, with the records that it shows."""

    records: tuple[ShownRecord, ...] = ()


class NoSuchPage(LookupError):
    """The error of a path that names no record."""


@dataclass(frozen=True)
class Visit:
    """One request, with all that its page may need."""

    world: HealthWorld
    url: str
    account: Account
    session: Session | None
    request: Request

    @property
    def form(self) -> dict[str, str]:
        """The posted form's texts, or the query's, stripped."""
        text = self.request.body[:MAX_FORM_BYTES].decode(errors="replace")
        pairs = parse_parameters(text if self.request.method == "POST" else self.request.query)
        return {name: value.replace("\r\n", "\n").strip() for name, value in pairs}

    @property
    def views(self) -> Views:
        return Views(self.world.chart)

    @property
    def current_patient(self) -> str | None:
        return self.session.patient if self.session else None

    def record(self, reference: str) -> Json:
        """Returns a resource that the screens can show. Raises NoSuchPage."""
        resource = self.world.chart.get(reference)
        if resource is None or not self.views.has(resource["resourceType"]):
            raise NoSuchPage
        return resource

    def page(
        self,
        template: str,
        heading: str,
        *,
        patient: str | None = None,
        status: int = 200,
        records: tuple[ShownRecord, ...] = (),
        **values: Any,
    ) -> PageReply:
        """Returns a page. The banner at its top is that of this patient."""
        banner = self.world.chart.get(patient) if patient and patient.startswith("Patient/") else None
        is_open = self.session is not None and not self.session.is_locked
        html = (
            templates_of("opseval.health.systems.ehr")
            .get_template(f"{template}.html")
            .render(
                base=self.url,
                heading=heading,
                user=self.account.username if is_open else None,
                banner=self.views.cells(banner) if banner else None,
                sections=SECTIONS if patient and patient == self.current_patient else {},
                has_alert=is_open and self.session and self.session.has_alert,
                **values,
            )
        )
        return PageReply(status, PAGE_HEADERS, html.encode(), records=records)

    def notice(self, status: int, heading: str, message: str) -> PageReply:
        return self.page("notice", heading, status=status, problem=message)

    def go_to(self, path: str, *changes: Change) -> Handled:
        """Returns a redirect, with what the request changed."""
        return Handled(Reply(303, {"location": self.url + path, "cache-control": "no-store"}), changes)
