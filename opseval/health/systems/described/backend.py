"""What answers a described API's requests: opseval's own payers, or a team's server."""

import uuid
from abc import ABC, abstractmethod
from datetime import UTC, datetime

from opseval.core.http import Reply, Request
from opseval.core.system import Handled, Note
from opseval.core.values import Change
from opseval.health.systems.described.api import Api, Match
from opseval.health.systems.described.determinations import Determinations
from opseval.health.systems.described.held import HeldRequests
from opseval.health.systems.described.login import Revocations
from opseval.health.systems.described.names import LATER_PAGE
from opseval.health.systems.described.requests import Subjects
from opseval.health.values import Submitted
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values

MAX_PATH_SHOWN = 80


class Backend(ABC):
    """One trial's state of an API. With no world, it is that of `opseval proxy`."""

    def __init__(self, name: str, api: Api, url: str, world: HealthWorld | None) -> None:
        self.name = name
        self.api = api
        self.url = url
        self.subjects = Subjects(world)
        self.held = HeldRequests(world.aliases if world else None)
        self.determinations = Determinations(self.held, self.subjects)
        self.revocations = Revocations(api.login)
        self._clock = world.clock if world else None

    @abstractmethod
    async def log_in(self, request: Request, match: Match) -> Handled:
        """Answers a request for a token."""

    @abstractmethod
    async def answer(self, request: Request, match: Match) -> Handled:
        """Answers any other request."""

    def values_in(self, match: Match) -> Values:
        """Returns a request's values, with its member and payer, and those of the question that it polls."""
        sent = match.reading.values
        polled = self.held.questions.get(str(sent.get("job_id")).casefold(), {})
        values = polled | self.subjects.completed(sent)
        first_page = match.route.first_page if match.route else 1
        if values.get("cursor") or values.get("offset") or values.get("page", first_page) > first_page:
            values[LATER_PAGE] = True
        return values

    def own_values(self) -> Values:
        """Returns the values that any reply may have."""
        now = self._clock.timestamp if self._clock else datetime.now(UTC).isoformat(timespec="seconds")
        return {"url": self.url, "now": now, "new_id": str(uuid.uuid4())}

    def error(
        self, status: int, message: str, values: Values | None = None, *, keeps_status: bool = False
    ) -> Reply:
        """Returns an error in the API's own shape."""
        given = self.own_values() | {"message": message} | (values or {})
        reply = self.api.error(status, given, keeps_status=keeps_status or status == 401)
        scheme = "Basic" if "basic" in self.api.login else "Bearer"
        if status == 401 and self.api.login.keys() & {"basic", "oauth"}:
            return reply.with_headers(
                {"www-authenticate": f'{scheme} realm="{self.name}"'} | dict(reply.headers)
            )
        return reply

    def refuse_misfit(self, request: Request, match: Match) -> Handled:
        """Returns the 400 or the 404 for a request that fits no route."""
        first = next(iter(match.reading.differences), None)
        values = {"field": field_name(first.place)} if first else {}
        reply = self.error(
            400 if match.route else 404, f"The request is refused, since {match.misfit}.", values
        )
        return Handled(reply, notes=(self.misfit_note(request, match),))

    def misfit_note(self, request: Request, match: Match) -> Note:
        path = match.route.request.path if match.route else request.path[:MAX_PATH_SHOWN]
        return Note(f"{self.name} {request.method} {path}", match.misfit or "")

    def assumption_notes(self, changes: tuple[Change, ...]) -> tuple[Note, ...]:
        """Returns a note that names the values of a submission which the agent did not send."""
        assumed = {name: None for each in changes if isinstance(each, Submitted) for name in each.assumed}
        text = f"it doesn't carry {', '.join(assumed)}, which opseval took from the order"
        return (Note(f"{self.name} submission", text),) if assumed and self._clock else ()


def field_name(place: str) -> str:
    """Returns a place in a request as the API would name it."""
    return place.removeprefix("body.").removeprefix("query.")
