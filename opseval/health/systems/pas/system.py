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
from opseval.health.systems.fhir import capability, oauth
from opseval.health.systems.fhir.interactions import not_allowed
from opseval.health.systems.fhir.negotiation import json_body, reply_type
from opseval.health.systems.fhir.system import DISCOVERY_PATH, METADATA_PATH, error_reply, refuse_in_fhir
from opseval.health.systems.fhir.tools import FhirTools
from opseval.health.systems.pas import mutants
from opseval.health.systems.pas.documents import documents_in, upload_in
from opseval.health.systems.pas.fields import fields_in
from opseval.health.systems.pas.reference import Pas
from opseval.health.systems.pas.requests import RequestBundle
from opseval.health.systems.pas.responses import Echo, Responder
from opseval.health.systems.review_codes import reject_reasons
from opseval.health.values import Determination, HealthCall
from opseval.health.world.documents import check_count
from opseval.health.world.intake import NotFound, NotRequired, Refusal
from opseval.health.world.world import HealthWorld

OPERATIONS = {
    oauth.TOKEN_PATH: LOGIN,
    METADATA_PATH: DESCRIBE,
    DISCOVERY_PATH: DESCRIBE,
    "/Claim/$submit": PAYER_SUBMIT,
    "/Claim/$inquire": PAYER_LOOKUP,
    "/$submit-attachment": PAYER_ATTACH,
}
DEFINITIONS = "http://hl7.org/fhir/us/davinci-pas/OperationDefinition"
CDEX_DEFINITION = "http://hl7.org/fhir/us/davinci-cdex/OperationDefinition/submit-attachment"
GUIDE = "http://hl7.org/fhir/us/davinci-pas/ImplementationGuide/hl7.fhir.us.davinci-pas|2.2.1"

Answer = tuple[Reply, tuple[Determination, ...]]  # a reply, and the decisions that it gives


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
        self._echoes: dict[str, Echo] = {}  # by case number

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
                upload = upload_in(json_body(request))
                payer_id = upload.payer_id
                about = upload.case_number
            elif operation in (PAYER_SUBMIT, PAYER_LOOKUP):
                bundle = RequestBundle(json_body(request))
                payer_id = bundle.payer_id(self.world.payers)
                bundle.check(is_inquiry=True)
                about = bundle.member_id
        return (HealthCall(operation=operation, subject=f"{request.path} {about}", payer_id=payer_id),)

    async def handle(self, request: Request) -> Handled:
        operation = OPERATIONS.get(request.path)
        if operation == LOGIN:
            return Handled(self._tokens.handle(request))
        try:
            if request.path == DISCOVERY_PATH:
                return Handled(Reply.json(200, self._tokens.configuration()))
            reply_type(request)
            if operation == DESCRIBE:
                return Handled(_reply(self._capabilities()))
            if operation is None:
                raise refusal(
                    404, "not-supported", "POST to /Claim/$submit, /Claim/$inquire or /$submit-attachment."
                )
            if request.method != "POST":
                raise not_allowed(request.method, ["POST"])
            if not self.world.logins.find("pas", request.authorization("bearer")):
                raise refusal(401, "login", "The access token is missing, expired or revoked. Get a new one.")
            body = json_body(request)
            performers = {PAYER_SUBMIT: self._submit, PAYER_LOOKUP: self._inquire, PAYER_ATTACH: self._attach}
            reply, determinations = performers[operation](body)
        except FhirError as error:
            return Handled(error_reply(error))
        return Handled(reply, self.world.take_changes(), determinations)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return refuse_in_fhir(request, status, message)

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke("pas", request.authorization("bearer"))

    def _submit(self, body: Any) -> Answer:
        bundle = RequestBundle(body)
        bundle.check(is_inquiry=False)
        payer_id = bundle.payer_id(self.world.payers)
        responder = Responder(self.world, payer_id, bundle.member_id, Echo.of(bundle))
        documents, notes = documents_in(bundle)
        try:
            payer = self.world.payer_of(payer_id, bundle.member_id)
            service = bundle.service(self.world.codes.service_systems)
            case = payer.submit(bundle.member_id, service, bundle.requester, bundle.answers, documents)
        except NotRequired as exempt:
            return _reply(responder.decided(exempt.determination)), (exempt.determination,)
        except Refusal as refused:
            return replace(_reply(responder.rejected(reject_reasons(refused))), refused=True), ()
        self._echoes[case.number] = responder.echo
        return _reply(replace(responder, case=case).decided(case.determination, notes)), (case.determination,)

    def _inquire(self, body: Any) -> Answer:
        bundle = RequestBundle(body)
        bundle.check(is_inquiry=True)
        payer_id = bundle.payer_id(self.world.payers)
        responder = Responder(self.world, payer_id, bundle.member_id, Echo())
        try:
            cases = self.world.payer_of(payer_id, bundle.member_id).look_up(bundle.member_id)
        except Refusal as refused:
            rejected = _as_parameters([responder.rejected(reject_reasons(refused))])
            return replace(_reply(rejected), refused=True), ()
        if numbers := bundle.numbers_asked_for:
            cases = [
                each for each in cases if numbers & {each.number, each.determination.authorization_number}
            ]
        found = [
            replace(responder, case=each, echo=self._echoes.get(each.number, Echo())).decided(
                each.determination
            )
            for each in cases
        ]
        return _reply(_as_parameters(found)), tuple(each.determination for each in cases)

    def _attach(self, body: Any) -> Answer:
        try:
            upload = upload_in(body)
            if upload.payer_id not in self.world.payers:
                raise NotFound({"payer_id": "No payer has this ID."})
            payer = self.world.payers[upload.payer_id]
            case = payer.case(upload.case_number)
            check_count(len(case.documents) + len(upload.documents))
        except Refusal as refused:
            raise refusal(422, "business-rule", str(refused)) from None
        for document in upload.documents:
            payer.attach(case.number, document)
        message = f"The document is on request {case.number}. {case.determination.reason or ''}"
        warnings = (Issue("incomplete", each, severity="warning") for each in upload.problems)
        return _reply(outcome(Issue("informational", message.strip(), severity="information"), *warnings)), ()

    def _capabilities(self) -> Json:
        operations = [
            {"name": "submit", "definition": f"{DEFINITIONS}/Claim-submit"},
            {"name": "inquire", "definition": f"{DEFINITIONS}/Claim-inquiry"},
        ]
        server = {
            "mode": "server",
            "security": capability.security(self._tokens.url),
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
            "implementationGuide": [GUIDE],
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
