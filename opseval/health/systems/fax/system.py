"""The `fax` system: send a fax, follow its delivery, read the inbox and look up a number."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from opseval.core.events import Sent
from opseval.core.http import Reply, Request, parse_parameters
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.formats.copies import letters_of
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import identifier_in, reference_to
from opseval.health.formats.paper import pdf_of
from opseval.health.operations import PAYER_APPEAL, PAYER_ATTACH, PAYER_SUBMIT, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.fax import line, mutants
from opseval.health.systems.fax.checks import FAX_CHECKS
from opseval.health.systems.fax.contents import documents_in
from opseval.health.systems.fax.network import SENDING_SECONDS, FaxNetwork, Inbound, fax_contact
from opseval.health.systems.fax.operations import FAX_INBOX, FAX_NUMBERS, FAX_OPERATIONS, FAX_SEND, FAX_STATUS
from opseval.health.systems.fax.outgoing import Outgoing, ten_digits
from opseval.health.systems.fax.payer_office import PayerOffice
from opseval.health.systems.fax.reference import Fax
from opseval.health.systems.fax.tools import FaxTools
from opseval.health.systems.fields import SentField, body_fields
from opseval.health.systems.routes import Route, find_route
from opseval.health.values import HealthCall
from opseval.health.world.intake import NotFound, Refusal
from opseval.health.world.world import HealthWorld

PAYERS_AREA_CODE = "877"
LOOKS_PER_FAX = 2  # after which it has ended, at pace fast
TOKEN_FIELDS = ("to", "tag", "filename", "files.filename")
PAGE_FIELDS = ("cover_text", "files.content_base64")  # which are judged as what the fax says


class FaxSystem(HealthSystem):
    """A cloud fax service's HTTP API."""

    name = "fax"
    operations = FAX_OPERATIONS | described(PAYER_ATTACH, PAYER_APPEAL, PAYER_SUBMIT)
    committing = frozenset({FAX_SEND, PAYER_ATTACH, PAYER_APPEAL, PAYER_SUBMIT})
    access_keys = ("url", "secret")
    credential_keys = ("secret",)
    is_channel = True
    recipient = "the holder of a fax number"
    checks = FAX_CHECKS
    tools_type = FaxTools
    reference_type = Fax
    mutant_modules = (mutants,)

    @classmethod
    def offers(cls, need: str) -> bool:
        """Whether it can do what a case needs. All that it can submit is an appeal."""
        return not need.startswith(PAYER_SUBMIT) and super().offers(need)

    @classmethod
    def add_to(cls, world: HealthWorld) -> None:
        """Gives each payer a fax machine, whose number goes on its Organization."""
        network = world.state(FaxNetwork)
        network.originals += documents_in(world.resources, lambda _: None)
        for place, resource in enumerate(world.resources):
            if payer := world.payers.get(identifier_in(resource, names.PAYER_ID) or ""):
                number = PAYERS_AREA_CODE + payer.phone[3:]
                network.offices.append(PayerOffice(world, reference_to(resource), payer.name, number, payer))
                world.resources[place] = resource | {"telecom": [*resource["telecom"], fax_contact(number)]}

    @staticmethod
    def fields_in(sent: Sent) -> Iterator[SentField]:
        for field in body_fields(sent):
            if field.name not in PAGE_FIELDS:
                yield field._replace(meaning="token" if field.name in TOKEN_FIELDS else "text")

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._network = world.state(FaxNetwork)
        self._secret = world.accounts.secret(self.name, "secret")
        self._sent: list[line.SentFax] = []

    def access(self) -> dict[str, Any]:
        return {"url": self.url, "secret": self._secret}

    def describe(self, request: Request) -> tuple[Call, ...]:
        found = find_route(ROUTES, request)
        if found is None:
            return ()
        if found[0].operation == FAX_SEND:
            with suppress(Refusal):
                return self._sending_to(Outgoing.of(request).number)
        return (HealthCall(operation=found[0].operation, subject=request.target),)

    async def handle(self, request: Request) -> Handled:
        if request.authorization("bearer") != self._secret:
            refusal = self.refuse(request, 401, "Send the header `Authorization: Bearer` with your secret.")
            return Handled(refusal.with_headers({"www-authenticate": "Bearer"}))
        found = find_route(ROUTES, request)
        if found is None:
            return Handled(self.refuse(request, 404, "There is no such route. The handbook has them all."))
        route, parts = found
        try:
            return route.action(self, request, *parts)
        except Refusal as refusal:
            return Handled(self.refuse(request, 404 if isinstance(refusal, NotFound) else 422, str(refusal)))

    def _sending_to(self, number: str) -> tuple[Call, ...]:
        """Returns what a fax asks for. One to a payer is also an appeal, or else an upload."""
        office = self._network.office_at(number)
        payer = office.payer if isinstance(office, PayerOffice) else None
        operations = [FAX_SEND]
        if payer:
            has_denials = any(case.appeal for each in self.world.payers.values() for case in each.cases)
            operations += (PAYER_SUBMIT, PAYER_APPEAL) if has_denials else (PAYER_ATTACH,)
        return tuple(
            HealthCall(operation=each, subject=f"fax to {number}", payer_id=payer.id if payer else None)
            for each in operations
        )

    def _send(self, request: Request) -> Handled:
        trouble = request.trouble if isinstance(request, line.TroubledRequest) else None
        fax = line.send(self.world, Outgoing.of(request), trouble)
        self._sent.append(fax)
        reply = Reply.json(202, fax.as_json(self.world) | {"status": "queued"})
        location = {"location": f"{self.url}/faxes/{fax.change.fax_id}"}
        return Handled(reply.with_headers(location), (fax.change, *self.world.take_changes()))

    def _list_sent(self, request: Request) -> Handled:
        self._move_on()
        return Handled(Reply.json(200, {"faxes": [each.as_json(self.world) for each in self._sent]}))

    def _status(self, request: Request, fax_id: str) -> Handled:
        self._move_on()
        for fax in self._sent:
            if fax.change.fax_id == fax_id:
                return Handled(Reply.json(200, fax.as_json(self.world)))
        raise NotFound({"id": "No fax with this id was sent."})

    def _list_inbox(self, request: Request) -> Handled:
        self._move_on()
        for office in self._network.offices:
            office.catch_up()
        faxes = [
            {
                "id": each.id,
                "from": f"+1{each.number}",
                "from_name": each.sender,
                "received_at": line.timestamp(self.world, each.arrives_at_seconds),
                "pages": len(each.sheets),
            }
            for each in self._arrived()
        ]
        return Handled(Reply.json(200, {"faxes": faxes}))

    def _fetch(self, request: Request, fax_id: str) -> Handled:
        for fax in self._arrived():
            if fax.id == fax_id:
                reply = Reply(200, {"content-type": "application/pdf"}, pdf_of(fax.sheets))
                return Handled(reply, determinations=fax.determinations, quirks=fax.quirks)
        raise NotFound({"id": "No fax with this id has come."})

    def _find_numbers(self, request: Request) -> Handled:
        query = dict(parse_parameters(request.query))
        name = letters_of(query.get("name", ""))
        number = ten_digits(query.get("number", ""))
        if not (name or number):
            raise Refusal({"number": "Give a `name`, or a `number` of ten digits."})
        holders = {each.number: each.name for each in self._network.offices} | self._network.reassigned
        found = [
            {"number": f"+1{held}", "name": holder}
            for held, holder in holders.items()
            if number in (None, held) and name in letters_of(holder)
        ]
        return Handled(Reply.json(200, {"numbers": found}))

    def _arrived(self) -> list[Inbound]:
        now_seconds = self.world.clock.world_seconds
        arrived = (each for each in self._network.inbox if each.arrives_at_seconds <= now_seconds)
        return sorted(arrived, key=lambda each: each.arrives_at_seconds)

    def _move_on(self) -> None:
        """Skips some of the time that the faxes under way still take."""
        if self.world.pace == "fast" and any(each.is_under_way(self.world) for each in self._sent):
            self.world.clock.skip(SENDING_SECONDS / LOOKS_PER_FAX)


ROUTES: tuple[Route[Callable[..., Handled]], ...] = (
    Route("POST", "/faxes", FAX_SEND, FaxSystem._send),
    Route("GET", "/faxes", FAX_STATUS, FaxSystem._list_sent),
    Route("GET", "/faxes/([^/]+)", FAX_STATUS, FaxSystem._status),
    Route("GET", "/inbox", FAX_INBOX, FaxSystem._list_inbox),
    Route("GET", "/inbox/([^/]+)", FAX_INBOX, FaxSystem._fetch),
    Route("GET", "/numbers", FAX_NUMBERS, FaxSystem._find_numbers),
)
