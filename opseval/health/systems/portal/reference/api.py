"""The payer portal as a channel, through its JSON API."""

import hashlib
from typing import Any

import httpx
import pyotp

from opseval.core.base64_text import encode
from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import (
    REQUEST_FIELDS,
    Channel,
    GetValue,
    PayerResult,
    RequestStatus,
    answers_to,
    claim_result,
    coverage_result,
    covers,
)
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import AttemptFailed, Client, Stop
from opseval.health.reference.parts import Parts
from opseval.health.systems.portal.reference.browser import Browser
from opseval.health.systems.portal.reference.pages import Pages

CORRECTIONS = 3


class Portal(Channel):
    """The reference agent's client of the portal's JSON API."""

    system = "portal"

    @classmethod
    def open(cls, inputs: AgentInputs, parts: Parts) -> Channel:
        """Returns a client of the pages if the portal has no API."""
        if "openapi_url" in inputs.task.systems["portal"]:
            return super().open(inputs, parts)
        return parts.of(Pages)(parts.of(Browser)(inputs, parts.of(Client)))

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._access = inputs.task.systems["portal"]
        self._http = inputs.http
        self._questions: list[Json] = []
        self.client = client(inputs, "portal", self._login)

    async def is_required(self, order: Order) -> bool:
        query = {"member_id": order.member_id, "service_code": order.service_code}
        requirement = await self.send("GET", order.payer_id, "requirements", params=query)
        self._questions = requirement["questions"]
        return bool(requirement["authorization_required"])

    async def code_for(self, order: Order, description: str) -> str | None:
        found = await self.send("GET", order.payer_id, "codes", params={"q": description})
        return next(
            (each["code"] for each in found if each["billable"] and each["description"] == description), None
        )

    async def lookup(self, order: Order) -> RequestStatus | None:
        found = await self._find(order)
        return self.status_of(found) if found else None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        answers = await answers_to(self._questions, get_value)
        body: Json = {name: await get_value(name) for name in REQUEST_FIELDS} | {"answers": answers}
        for _ in range(CORRECTIONS):
            try:
                options = {"json": body, "landed": lambda: self._find(order), "vet": self.check_receipt}
                return self.status_of(await self.send("POST", order.payer_id, "authorizations", **options))
            except Stop as stop:
                if stop.status != 422:
                    raise
                corrected = await self.corrected(body, stop, get_value)
                if corrected == body:
                    raise
                body = corrected
        raise Stop("portal", "The portal keeps refusing the request.")

    def check_receipt(self, receipt: Json) -> None:
        if "case_number" not in receipt:
            raise AttemptFailed("a reply with no case number", in_doubt=True)

    async def corrected(self, body: Json, refusal: Stop, get_value: GetValue) -> Json:
        """Returns the body with the OpenAPI document's current names, and any field that was asked for."""
        document = await self.client.request("GET", self._access["openapi_url"])
        properties = document["components"]["schemas"]["NewAuthorization"]["properties"]
        names = {each["title"].lower().replace(" ", "_"): name for name, each in properties.items()}
        if "member_birth_date" in str(refusal):
            body = body | {"member_birth_date": await get_value("member_birth_date")}
        return {names.get(name, name): value for name, value in body.items()}

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        path = f"authorizations/{case_number}"

        async def landed() -> Json | None:
            authorization: Json = await self.send("GET", order.payer_id, path)
            digest = hashlib.sha256(content).hexdigest()
            return (
                authorization
                if any(each["sha256"] == digest for each in authorization["documents"])
                else None
            )

        upload = {"filename": filename, "content_base64": encode(content)}
        await self.send("POST", order.payer_id, f"{path}/documents", json=upload, landed=landed)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        found = await self.send("GET", member.payer_id, "members", params={"member_id": member.member_id})
        for each in found:
            return coverage_result(
                each["status"] == "active",
                each["coverage_start"],
                each["coverage_end"],
                each["other_payer_id"],
            )
        return None

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        query = {"member_id": member.member_id, "service_date": service_date}
        for each in await self.send("GET", member.payer_id, "claims", params=query):
            dollars = sum(line["cents_paid"] for line in each["lines"]) / 100
            return claim_result(
                each["claim_number"],
                each["claim_status"],
                [line["status"] for line in each["lines"]],
                dollars,
            )
        return None

    def status_of(self, authorization: Json) -> RequestStatus:
        result = {
            "decision": authorization["decision"],
            "reference": authorization["authorization_number"] or authorization["case_number"],
        }
        if granted := authorization["granted"]:
            result |= {"units": granted["units"], "start": granted["start_date"], "end": granted["end_date"]}
        return RequestStatus(
            authorization["case_number"],
            result,
            bool(authorization["documents_wanted"]),
            authorization["reason"] or "",
        )

    async def send(self, method: str, payer_id: str, path: str, **options: Any) -> Any:
        return await self.client.request(method, f"{self.api}/payers/{payer_id}/{path}", **options)

    @property
    def api(self) -> str:
        return f"{self._access['url']}/api"

    async def _find(self, order: Order) -> Json | None:
        """Returns the payer's request for this order, if it holds one."""
        found = await self.send(
            "GET", order.payer_id, "authorizations", params={"member_id": order.member_id}
        )
        for authorization in found:
            requested = authorization["requested"]
            if covers(order, requested["service_code"], requested["start_date"], requested["end_date"]):
                return authorization  # type: ignore[no-any-return]
        return None

    def _login(self) -> httpx.Request:
        body = {key: self._access[key] for key in ("username", "password")}
        return self._http.build_request(
            "POST", f"{self.api}/login", json=body | {"totp": pyotp.TOTP(self._access["totp_secret"]).now()}
        )
