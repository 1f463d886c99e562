"""Da Vinci PAS as a channel."""

from typing import Any

from opseval.core.base64_text import encode
from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept, extension_in
from opseval.health.reference.channel import GetValue, PayerResult, RequestStatus, answers_to, covers
from opseval.health.reference.chart import Order
from opseval.health.reference.client import AttemptFailed, Client, Stop, token_request
from opseval.health.reference.handbook_channel import DECISIONS, HandbookChannel
from opseval.health.systems.pas import claims

BASE = "https://agent.example/fhir"
LINKS = {part: {"reference": f"{kind}/{part}"} for part, kind in claims.PARTS.items()}
REPORT_TYPE = {
    "url": "reportTypeCode",
    "valueCodeableConcept": concept(f"{names.X12}/755", "OZ"),
}  # support data
FORM_AS_SUPPORT = {
    "extension": [claims.extension("documentInformation", extension=[REPORT_TYPE])],
    "sequence": 1,
    "category": concept(names.PAS_CODES, "additionalInformation"),
    "valueReference": {"reference": "QuestionnaireResponse/answers"},
}


class Pas(HandbookChannel):
    """The reference agent's client of PAS."""

    system = "pas"
    tells_if_required = False

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        super().__init__(inputs)
        self.client = client(inputs, self.system, lambda: token_request(inputs.http, self.access))

    async def is_required(self, order: Order) -> bool:
        """Returns True, since only the answer to a request tells whether one is needed."""
        return True

    async def lookup(self, order: Order) -> RequestStatus | None:
        found = await self._find(order)
        return self.status_of(found) if found else None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        answers = [
            {"linkId": name, "answer": [{"valueString" if isinstance(value, str) else "valueDecimal": value}]}
            for name, value in (await answers_to(self.questions, get_value)).items()
        ]
        product = concept(order.service_system, order.service_code)
        is_inpatient = order.service_system == names.ICD10PCS
        units = await get_value("units")
        item = claims.item(product, order.start_date, order.end_date, units, is_inpatient=is_inpatient)
        diagnosis = claims.diagnosis(str(await get_value("diagnosis_code")))
        form: Json = {
            "resourceType": "QuestionnaireResponse",
            "id": "answers",
            "questionnaire": f"{BASE}/Questionnaire/handbook",
            "status": "completed",
            "subject": LINKS["member"],
            "authored": self.inputs.task.now.isoformat(),
        }
        if answers:
            form["item"] = answers
        parties = self.parties(order, item=[item], diagnosis=[diagnosis], supportingInfo=[FORM_AS_SUPPORT])
        bundle = self._bundle([*parties, form])
        return self.status_of(
            await self._post("Claim/$submit", bundle, "Bundle", landed=lambda: self._find(order))
        )

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        async def landed() -> Json | None:
            held = _resources(await self._find(order) or {}, "DocumentReference")
            return next(
                (each for each in held if each["content"][0]["attachment"]["title"] == filename), None
            )

        note = {
            "resourceType": "DocumentReference",
            "status": "current",
            "content": [{"attachment": {"title": filename, "data": encode(content)}}],
        }
        parameters = [
            {"name": "PayerId", "valueIdentifier": {"value": order.payer_id}},
            {"name": "TrackingId", "valueIdentifier": {"value": case_number}},
            {"name": "Attachment", "part": [{"name": "Content", "resource": note}]},
        ]
        await self._post(
            "$submit-attachment",
            {"resourceType": "Parameters", "parameter": parameters},
            "OperationOutcome",
            landed=landed,
        )

    def parties(self, order: Order, **claim_elements: Any) -> list[Json]:
        """Returns the Claim, with these further elements, and all that it refers to."""
        # They are built anew, since the chart's Patient has an SSN.
        name = {"family": order.last_name, "given": [order.first_name]}
        identifier = {"system": BASE, "value": order.resource["id"]}
        parts = {
            "claim": claims.claim([identifier], self.inputs.task.now.isoformat(), LINKS, **claim_elements),
            "member": claims.patient(order.member_id, name, order.gender),
            "payer": claims.insurer(order.payer_id, order.payer_name),
            "plan": claims.coverage(order.member_id, LINKS),
            "requester": claims.practitioner(order.provider_npi, order.contact_name),
            "role": claims.role(order.contact_phone, LINKS),
        }
        return [each | {"id": part} for part, each in parts.items()]

    def status_of(self, bundle: Json) -> RequestStatus:
        response = _response(bundle)
        item = response["item"][0]
        action = extension_in(item["adjudication"][0], names.PAS + "reviewAction")
        case_number = extension_in(item, names.PAS + "administrationReferenceNumber").get("valueString")
        number = extension_in(action, "number").get("valueString")
        result: PayerResult = {"decision": self.decision(response, action)}
        if case_number:
            result["reference"] = number or case_number
        if number:
            granted = extension_in(extension_in(item, names.PAS + "itemAuthorizedDetail"), "quantity")
            result |= {"units": granted["valueQuantity"]["value"], **response["preAuthPeriod"]}
        return RequestStatus(
            case_number,
            result,
            bool(_resources(bundle, "CommunicationRequest")),
            response.get("disposition", ""),
        )

    def decision(self, response: Json, action: Json) -> str:
        return DECISIONS[
            extension_in(action, names.PAS + "reviewActionCode")["valueCodeableConcept"]["coding"][0]["code"]
        ]

    async def _find(self, order: Order) -> Json | None:
        """Returns the response Bundle of the payer's request for this order, if it holds one."""
        found = await self._post("Claim/$inquire", self._bundle(self.parties(order)), "Parameters")
        for bundle in (each["resource"] for each in found.get("parameter", ())):
            item = _resources(bundle, "Claim")[0]["item"][0]
            period = item["servicedPeriod"]
            if covers(order, item["productOrService"]["coding"][0]["code"], period["start"], period["end"]):
                return bundle  # type: ignore[no-any-return]
        return None

    async def _post(self, path: str, body: Json, answer_type: str, **options: Any) -> Any:
        def vet(answer: Json) -> None:
            if answer.get("resourceType") != answer_type:
                raise AttemptFailed(f"a reply that is no {answer_type}", in_doubt=True)

        return await self.client.request(
            "POST", f"{self.access['url']}/{path}", json=body, vet=vet, **options
        )

    def _bundle(self, resources: list[Json]) -> Json:
        return {
            "resourceType": "Bundle",
            "identifier": {"system": BASE, "value": resources[0]["identifier"][0]["value"]},
            "type": "collection",
            "timestamp": self.inputs.task.now.isoformat(),
            "entry": [
                {"fullUrl": f"{BASE}/{each['resourceType']}/{each['id']}", "resource": each}
                for each in resources
            ],
        }


def _resources(bundle: Json, resource_type: str) -> list[Json]:
    return [
        each["resource"]
        for each in bundle.get("entry", ())
        if each["resource"]["resourceType"] == resource_type
    ]


def _response(bundle: Json) -> Json:
    """Returns a Bundle's ClaimResponse. Raises a Stop if it is a rejection."""
    response: Json = bundle["entry"][0]["resource"]
    if response["outcome"] == "error":
        raise Stop(
            "pas", f"The payer rejected it: {' '.join(each['code']['text'] for each in response['error'])}"
        )
    return response
