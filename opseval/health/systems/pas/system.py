"""The `pas` system: three operations, behind a token endpoint of its own."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from opseval.core.http import Reply, Request
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.formats.fhir.outcome import FhirError, Issue, outcome, refusal
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json
from opseval.health.operations import PAYER_ATTACH, PAYER_LOOKUP, PAYER_SUBMIT, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.fhir import oauth
from opseval.health.systems.fhir.system import METADATA_PATH, error_reply, json_body, refuse_in_fhir
from opseval.health.systems.fhir.tools import FhirTools
from opseval.health.systems.pas import mutants
from opseval.health.systems.pas.fields import fields_in
from opseval.health.systems.pas.reference import Pas
from opseval.health.systems.pas.requests import RequestBundle, attachment_in
from opseval.health.systems.pas.responses import Responder
from opseval.health.systems.review_codes import reject_reasons
from opseval.health.values import Determination, HealthCall
from opseval.health.world.intake import NotFound, NotRequired, Refusal
from opseval.health.world.world import HealthWorld

OPERATIONS = {
    oauth.TOKEN_PATH: LOGIN,
    METADATA_PATH: DESCRIBE,
    "/Claim/$submit": PAYER_SUBMIT,
    "/Claim/$inquire": PAYER_LOOKUP,
    "/$submit-attachment": PAYER_ATTACH,
}
DEFINITIONS = "http://hl7.org/fhir/us/davinci-pas/OperationDefinition"
CDEX_DEFINITION = "http://hl7.org/fhir/us/davinci-cdex/OperationDefinition/submit-attachment"


class PasSystem(HealthSystem):
    """The payers' Da Vinci PAS endpoint."""

    name = "pas"
    operations = described(LOGIN, DESCRIBE, PAYER_LOOKUP, PAYER_SUBMIT, PAYER_ATTACH)
    access_keys = ("url", "token_url", "client_id", "client_secret")
    credential_keys = ("client_id", "client_secret", "jwks", "auth", "token")
    is_channel = True
    tools_type = FhirTools
    reference_type = Pas
    mutant_modules = (mutants,)
    fields_in = staticmethod(fields_in)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._tokens = oauth.TokenEndpoint(world, url, "pas")

    def access(self) -> dict[str, Any]:
        return {"url": self.url} | {
            key: value for key, value in self._tokens.access().items() if key != "private_jwk"
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        if (operation := OPERATIONS.get(request.path)) is None:
            return ()
        payer_id = None
        about = ""
        with suppress(FhirError, Refusal):
            if operation == PAYER_ATTACH:
                payer_id, about, _ = attachment_in(json_body(request))
            elif operation in (PAYER_SUBMIT, PAYER_LOOKUP):
                bundle = RequestBundle(json_body(request))
                payer_id = bundle.payer_id
                bundle.check(is_inquiry=True)
                about = bundle.member_id
        return (HealthCall(operation=operation, subject=f"{request.path} {about}", payer_id=payer_id),)

    async def handle(self, request: Request) -> Handled:
        operation = OPERATIONS.get(request.path)
        if operation == LOGIN:
            return Handled(self._tokens.handle(request))
        try:
            if operation == DESCRIBE:
                return Handled(_reply(self._capabilities()))
            if operation is None or request.method != "POST":
                raise refusal(
                    404, "not-supported", "POST to /Claim/$submit, /Claim/$inquire or /$submit-attachment."
                )
            if not self.world.logins.find("pas", request.authorization("bearer")):
                raise refusal(401, "login", "The access token is missing, expired or revoked. Get a new one.")
            body = json_body(request)
            if operation == PAYER_ATTACH:
                reply, determinations = self._attach(body)
            else:
                reply, determinations = self._review(body, operation)
        except FhirError as error:
            return Handled(error_reply(error))
        return Handled(reply, self.world.take_changes(), determinations)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return refuse_in_fhir(request, status, message)

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke("pas", request.authorization("bearer"))

    def _review(self, body: Any, operation: str) -> tuple[Reply, tuple[Determination, ...]]:
        """Returns the reply to a request or an inquiry, and the decisions that it gives."""
        bundle = RequestBundle(body)
        bundle.check(is_inquiry=operation == PAYER_LOOKUP)
        responder = Responder(bundle.payer_id, bundle.member_id, self.world.clock.timestamp, self.world.codes)
        try:
            payer = self.world.payer_of(bundle.payer_id, bundle.member_id)
            if operation == PAYER_SUBMIT:
                case = payer.submit(
                    bundle.member_id,
                    bundle.service(self.world.codes.service_systems),
                    bundle.requester,
                    bundle.answers,
                )
                return _reply(responder.decided(case.determination, case)), (case.determination,)
            cases = payer.look_up(bundle.member_id)
        except NotRequired as exempt:
            return _reply(responder.decided(exempt.determination, None)), (exempt.determination,)
        except Refusal as refused:
            rejected = responder.rejected(reject_reasons(refused))
            reply = _reply(rejected if operation == PAYER_SUBMIT else _as_parameters([rejected]))
            return replace(reply, refused=True), ()
        found = _as_parameters([responder.decided(case.determination, case) for case in cases])
        return _reply(found), tuple(case.determination for case in cases)

    def _attach(self, body: Any) -> tuple[Reply, tuple[Determination, ...]]:
        try:
            payer_id, number, document = attachment_in(body)
            if payer_id not in self.world.payers:
                raise NotFound({"payer_id": "No payer has this ID."})
            case = self.world.payers[payer_id].attach(number, document)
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
            "date": self.world.clock.start.date().isoformat(),
            "kind": "instance",
            "implementation": {"description": "A subset of Da Vinci PAS", "url": self.url},
            "fhirVersion": "4.0.1",
            "format": ["json"],
            "rest": [server],
        }


def _as_parameters(bundles: list[Json]) -> Json:
    """Returns the Parameters resource in which an inquiry's Bundles are sent."""
    parameters: Json = {"resourceType": "Parameters"}
    if bundles:
        parameters["parameter"] = [{"name": "return", "resource": each} for each in bundles]
    return parameters


def _reply(resource: Json) -> Reply:
    return replace(Reply.json(200, resource, MEDIA_TYPE), data=None)  # none of it is the chart's
