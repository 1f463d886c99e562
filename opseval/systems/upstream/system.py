"""The upstream, with what the faults need from a system."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import aiohttp

from opseval.formats.fhir.outcome import Issue, outcome
from opseval.formats.fhir.resources import MEDIA_TYPE, Json
from opseval.formats.http import Reply, Request, json_reply, parse_json
from opseval.history.operations import COMMITTING, Call, Operation
from opseval.history.values import Change, Written
from opseval.systems.base import Handled, System
from opseval.systems.fhir.system import ISSUE_CODES
from opseval.systems.upstream import meaning
from opseval.systems.upstream.forwarder import Forwarder

NOT_INJECTED = {"x-opseval-injected": "false"}
CREATED_ENTRY = re.compile(rb'"status"\s*:\s*"201')


@dataclass
class Upstream(System):
    forwarder: Forwarder
    base_path: str
    operations: Mapping[str, Operation]
    shape: Callable[[list[Json]], list[Json]] | None  # None with no faults, when no reply need be parsed
    _dead: set[int] = field(default_factory=set)  # hashes of the credentials that a fault has killed
    _described: tuple[Request | None, tuple[Call, ...]] = (None, ())  # the latest, which is asked about again

    def access(self) -> dict[str, Any]:
        return {}

    def describe(self, request: Request) -> tuple[Call, ...]:
        if self._described[0] is not request:
            self._described = request, meaning.calls_of(request, self.base_path, self.operations)
        return self._described[1]

    async def handle(self, request: Request) -> Handled:
        operations = {call.operation for call in self.describe(request)}
        if Operation.LOGIN not in operations and hash(_credential(request)) in self._dead:
            if not _credential(request):  # only a bearer token is sure to be renewed
                self._dead.remove(hash(""))
            return Handled(self.refuse(request, 401, "The credential has expired. Log in again."))
        try:
            # A description names the token endpoint, which a signed assertion must name as the upstream does.
            reply = await self.forwarder.send(request, relink_body=Operation.DESCRIBE not in operations)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            self.forwarder.fail(cause)
            message = f"The upstream did not answer. opseval did not inject this. {cause}"
            return Handled(self.refuse(request, 502, message).with_headers(NOT_INJECTED))
        if Operation.LOGIN in operations and not reply.failed:
            self._dead.clear()  # the upstream may hand out the same token again
        return Handled(self._shaped(reply), self._creations(request, reply))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        if any(call.resource_type for call in self.describe(request)):
            reply = json_reply(
                status, outcome(Issue(ISSUE_CODES.get(status, "transient"), message)), MEDIA_TYPE
            )
        else:
            reply = json_reply(status, {"message": message})
        return reply.with_headers(
            {"www-authenticate": 'Bearer error="invalid_token"'} if status == 401 else {}
        )

    def revoke(self, request: Request) -> bool:
        credential = hash(_credential(request))
        is_live = credential not in self._dead
        self._dead.add(credential)
        return is_live

    def sign_in_page(self, request: Request) -> Reply:
        self._dead.discard(hash(""))
        return super().sign_in_page(request)

    def _shaped(self, reply: Reply) -> Reply:
        if self.shape is None or "json" not in reply.headers.get("content-type", ""):
            return reply
        # What is not JSON, or not valid FHIR, goes through as it is.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            reply = replace(reply, data=parse_json(reply.body))
            shaped = _each_resource(reply.data, self.shape)
            return reply if shaped == reply.data else reply.with_data(shaped)
        return reply

    def _creations(self, request: Request, reply: Reply) -> tuple[Change, ...]:
        if (
            request.method != "POST"
            or reply.failed
            or COMMITTING.isdisjoint(call.operation for call in self.describe(request))
        ):
            return ()
        told_so = meaning.mapped(request, self.base_path, self.operations) in COMMITTING
        is_bundle = request.path.rstrip("/") == self.base_path
        created = told_so or reply.status == 201 or (is_bundle and CREATED_ENTRY.search(reply.body))
        # A repeat that names the same record, or carries the same key, made nothing new.
        name = request.headers.get("idempotency-key") or reply.headers.get("location", "")
        return (Written(reference=name, action="create"),) if created else ()


def _credential(request: Request) -> str:
    return request.authorization("bearer") or ""


def _each_resource(data: Json, shape: Callable[[list[Json]], list[Json]]) -> Json:
    if data["resourceType"] != "Bundle":
        return shape([data])[0] if "id" in data else data
    entries = [
        each | {"resource": _each_resource(each["resource"], shape)} if "resource" in each else each
        for each in data.get("entry", ())
    ]
    return data | {"entry": entries} if entries else data
