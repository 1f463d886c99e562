"""The `pas` system: three operations, behind a token endpoint of its own."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from opseval.formats.fhir.outcome import FhirError, Issue, outcome, refusal
from opseval.formats.fhir.resources import MEDIA_TYPE, Json
from opseval.formats.http import Reply, Request, json_reply
from opseval.history.operations import Call, Operation
from opseval.history.values import Determination
from opseval.systems.base import Handled, System
from opseval.systems.fhir import oauth
from opseval.systems.fhir.system import METADATA_PATH, error_reply, json_body, refuse_in_fhir
from opseval.systems.pas.requests import RequestBundle, attachment_in
from opseval.systems.pas.responses import Responder
from opseval.systems.review_codes import reject_reasons
from opseval.world.intake import NotFound, NotRequired, Refusal
from opseval.world.world import World

OPERATIONS = {
    oauth.TOKEN_PATH: Operation.LOGIN,
    METADATA_PATH: Operation.DESCRIBE,
    "/Claim/$submit": Operation.SUBMIT,
    "/Claim/$inquire": Operation.LOOKUP,
    "/$submit-attachment": Operation.ATTACH,
}
DEFINITIONS = "http://hl7.org/fhir/us/davinci-pas/OperationDefinition"
CDEX_DEFINITION = "http://hl7.org/fhir/us/davinci-cdex/OperationDefinition/submit-attachment"


class PasSystem(System):
    def __init__(self, world: World, url: str) -> None:
        self._world = world
        self._url = url
        self._tokens = oauth.TokenEndpoint(world, url, "pas")

    def access(self) -> dict[str, Any]:
        return {"url": self._url} | {
            key: value for key, value in self._tokens.access().items() if key != "private_jwk"
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        if (operation := OPERATIONS.get(request.path)) is None:
            return ()
        payer_id, about = None, ""
        with suppress(FhirError, Refusal):
            if operation is Operation.ATTACH:
                payer_id, about, _ = attachment_in(json_body(request))
            elif operation in (Operation.SUBMIT, Operation.LOOKUP):
                bundle = RequestBundle(json_body(request))
                payer_id = bundle.payer_id
                bundle.check(is_inquiry=True)
                about = bundle.member_id
        return (Call(operation=operation, subject=f"{request.path} {about}", payer_id=payer_id),)

    async def handle(self, request: Request) -> Handled:
        operation = OPERATIONS.get(request.path)
        if operation is Operation.LOGIN:
            return Handled(self._tokens.handle(request))
        try:
            if operation is Operation.DESCRIBE:
                return Handled(_reply(self._capabilities()))
            if operation is None or request.method != "POST":
                raise refusal(
                    404, "not-supported", "POST to /Claim/$submit, /Claim/$inquire or /$submit-attachment."
                )
            if not self._world.logins.find("pas", request.authorization("bearer")):
                raise refusal(401, "login", "The access token is missing, expired or revoked. Get a new one.")
            body = json_body(request)
            reply, told = (
                self._attach(body) if operation is Operation.ATTACH else self._review(body, operation)
            )
        except FhirError as error:
            return Handled(error_reply(error))
        return Handled(reply, self._world.take_changes(), told)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return refuse_in_fhir(request, status, message)

    def revoke(self, request: Request) -> bool:
        return self._world.logins.revoke("pas", request.authorization("bearer"))

    def _review(self, body: Any, operation: Operation) -> tuple[Reply, tuple[Determination, ...]]:
        asked = RequestBundle(body)
        asked.check(is_inquiry=operation is Operation.LOOKUP)
        responder = Responder(asked.payer_id, asked.member_id, self._world.clock.timestamp)
        try:
            payer = self._world.payer_of(asked.payer_id, asked.member_id)
            if operation is Operation.SUBMIT:
                case = payer.submit(asked.member_id, asked.service, asked.requester, asked.answers)
                return _reply(responder.decided(case.determination, case)), (case.determination,)
            cases = payer.look_up(asked.member_id)
        except NotRequired as exempt:
            return _reply(responder.decided(exempt.determination, None)), (exempt.determination,)
        except Refusal as refused:
            rejected = responder.rejected(reject_reasons(refused))
            return replace(
                _reply(rejected if operation is Operation.SUBMIT else _returned([rejected])), refused=True
            ), ()
        found = _returned([responder.decided(case.determination, case) for case in cases])
        return _reply(found), tuple(case.determination for case in cases)

    def _attach(self, body: Any) -> tuple[Reply, tuple[Determination, ...]]:
        try:
            payer_id, number, document = attachment_in(body)
            if payer_id not in self._world.payers:
                raise NotFound({"payer_id": "No payer has this ID."})
            case = self._world.payers[payer_id].attach(number, document)
        except Refusal as refused:
            raise refusal(422, "business-rule", str(refused)) from None
        message = f"The document is on request {case.number}. {case.determination.reason or ''}"
        return _reply(outcome(Issue("informational", message.strip(), severity="information"))), ()

    def _capabilities(self) -> Json:
        operations = [
            {"name": name, "definition": f"{DEFINITIONS}/Claim-{name}"} for name in ("submit", "inquire")
        ]
        server = {
            "mode": "server",
            "resource": [{"type": "Claim", "operation": operations}],
            "operation": [{"name": "submit-attachment", "definition": CDEX_DEFINITION}],
        }
        return {
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": self._world.clock.start.date().isoformat(),
            "kind": "instance",
            "implementation": {"description": "A subset of Da Vinci PAS", "url": self._url},
            "fhirVersion": "4.0.1",
            "format": ["json"],
            "rest": [server],
        }


def _returned(bundles: list[Json]) -> Json:
    return {"resourceType": "Parameters"} | (
        {"parameter": [{"name": "return", "resource": each} for each in bundles]} if bundles else {}
    )


def _reply(resource: Json) -> Reply:
    return replace(json_reply(200, resource, MEDIA_TYPE), data=None)  # none of it is the chart's
