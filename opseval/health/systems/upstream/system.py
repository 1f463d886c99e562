"""The upstream, with what the faults need from a system."""

import re
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from dataclasses import replace

from opseval.core.http import Reply, Request, parse_json
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.recent import recent
from opseval.core.system import Handled, ShownRecord, System
from opseval.core.values import Call, Change
from opseval.faults.injector import Injector
from opseval.health.formats.fhir.outcome import Issue, outcome
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json, reference_to, resources_in
from opseval.health.operations import COMMITTING
from opseval.health.systems.fhir.system import ISSUE_CODES
from opseval.health.systems.upstream import meaning
from opseval.health.values import Written
from opseval.health.world.world import ChartContents
from opseval.proxy.upstream.client import UpstreamError
from opseval.proxy.upstream.forwarder import Forwarding
from opseval.proxy.upstream.long_body import held_body
from opseval.proxy.upstream.next_links import notes_of_links_past

NOT_INJECTED = {"x-opseval-injected": "false"}
CREATED_ENTRY = re.compile(rb'"status"\s*:\s*"201')


class Upstream(System):
    """A user's own server. It has no world."""

    def __init__(self, forwarding: Forwarding) -> None:
        self.forwarder = forwarding.forwarder
        self.base_path = forwarding.base_path
        self._own_url = forwarding.own_url
        self._operations = forwarding.operations
        self._injector = forwarding.injector
        self._revoked: MutableMapping[int, bool] = recent()  # hashes of the killed credentials
        self._described: tuple[Request | None, tuple[Call, ...]] = (None, ())  # the latest is asked for again

    def describe(self, request: Request) -> tuple[Call, ...]:
        if self._described[0] is not request:
            self._described = request, meaning.calls_of(request, self.base_path, self._operations)
        return self._described[1]

    async def handle(self, request: Request) -> Handled:
        operations = {call.operation for call in self.describe(request)}
        if self._revoked and LOGIN not in operations and hash(_credential(request)) in self._revoked:
            if not _credential(request):  # only a bearer token is sure to be renewed
                del self._revoked[hash("")]
            return Handled(self.refuse(request, 401, "The credential has expired. Log in again."))
        try:
            # A description names the token endpoint, which a signed assertion must name as the upstream does.
            reply = await self.forwarder.send(request, relink_body=DESCRIBE not in operations)
        except UpstreamError as cause:
            message = f"The upstream did not answer. opseval did not inject this. {cause}"
            return Handled(self.refuse(request, 502, message).with_headers(NOT_INJECTED))
        if LOGIN in operations and not reply.failed:
            self._revoked.clear()  # the upstream may hand out the same token again
        notes = notes_of_links_past(self._own_url, reply)
        return Handled(self._with_data_effects(reply), self._creations(request, reply), notes=notes)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        if any(call.resource_type for call in self.describe(request)):
            reply = Reply.json(
                status, outcome(Issue(ISSUE_CODES.get(status, "transient"), message)), MEDIA_TYPE
            )
        else:
            reply = Reply.json(status, {"message": message})
        return reply.with_headers(
            {"www-authenticate": 'Bearer error="invalid_token"'} if status == 401 else {}
        )

    def revoke(self, request: Request) -> bool:
        credential = hash(_credential(request))
        is_live = credential not in self._revoked
        self._revoked[credential] = True
        return is_live

    def sign_in_page(self, request: Request) -> Reply:
        self._revoked.pop(hash(""), None)
        return super().sign_in_page(request)

    def records_in(self, reply: Reply) -> Iterable[ShownRecord]:
        """Returns only their names, since nothing has validated what they hold."""
        if reply.data is None:
            return ()
        return [ShownRecord(reference_to(each), None) for each in resources_in(reply.data)]

    def _with_data_effects(self, reply: Reply) -> Reply:
        if self._injector is None or reply.stream or "json" not in reply.headers.get("content-type", ""):
            return reply
        # What is not JSON, or not valid FHIR, goes through as it is.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            reply = replace(reply, data=parse_json(reply.body))
            shaped = _apply_data_effects(reply.data, self._injector)
            return reply if shaped == reply.data else reply.with_data(shaped)
        return reply

    def _creations(self, request: Request, reply: Reply) -> tuple[Change, ...]:
        """Returns a change if the reply shows that a POST made something."""
        if (
            request.method != "POST"
            or reply.failed
            or COMMITTING.isdisjoint(call.operation for call in self.describe(request))
        ):
            return ()
        is_mapped_as_write = meaning.mapped(request, self.base_path, self._operations) in COMMITTING
        is_bundle = request.path.rstrip("/") == self.base_path
        has_created_entry = is_bundle and CREATED_ENTRY.search(held_body(reply))
        created = is_mapped_as_write or reply.status == 201 or has_created_entry
        # A repeat that names the same record, or carries the same key, made nothing new.
        name = request.headers.get("idempotency-key") or reply.headers.get("location", "")
        return (Written(reference=name, action="create"),) if created else ()


def _credential(request: Request) -> str:
    return request.authorization("bearer") or ""


def _apply_data_effects(data: Json, injector: Injector) -> Json:
    if data["resourceType"] != "Bundle":
        contents = ChartContents(resources=[data])
        if "id" in data:
            injector.prepare(contents)
        return contents.resources[0]
    entries = [
        each | {"resource": _apply_data_effects(each["resource"], injector)} if "resource" in each else each
        for each in data.get("entry", ())
    ]
    return data | {"entry": entries} if entries else data
