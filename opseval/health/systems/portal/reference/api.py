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
        asked = {"member_id": order.member_id, "service_code": order.service_code}
        requirement = await self.send("GET", order.payer_id, "requirements", params=asked)
        self._questions = requirement["questions"]
        return bool(requirement["authorization_required"])

    async def code_for(self, order: Order, description: str) -> str | None:
        found = await self.send("GET", order.payer_id, "codes", params={"q": description})
        return next(
            (each["code"] for each in found if each["billable"] and each["description"] == description), None
        )

    async def lookup(self, order: Order) -> RequestStatus | None:
        found = await self._find(order)
        return self.standing(found) if found else None

    async def submit(self, order: Order, ask: GetValue) -> RequestStatus:
        answers = await answers_to(self._questions, ask)
        body: Json = {name: await ask(name) for name in REQUEST_FIELDS} | {"answers": answers}
        for _ in range(CORRECTIONS):
            try:
                options = {"json": body, "landed": lambda: self._find(order), "vet": self.vet_receipt}
                return self.standing(await self.send("POST", order.payer_id, "authorizations", **options))
            except Stop as stop:
                if stop.status != 422 or body == (body := await self.corrected(body, stop, ask)):
                    raise
        raise Stop("portal", "The portal keeps refusing the request.")

    def vet_receipt(self, receipt: Json) -> None:
        if "case_number" not in receipt:
            raise AttemptFailed("a reply with no case number", in_doubt=True)

    async def corrected(self, body: Json, refusal: Stop, ask: GetValue) -> Json:
        """With the names that the OpenAPI document gives today, and any further field that was asked for."""
        document = await self.client.request("GET", self._access["openapi_url"])
        properties = document["components"]["schemas"]["NewAuthorization"]["properties"]
        names = {each["title"].lower().replace(" ", "_"): name for name, each in properties.items()}
        if "member_birth_date" in str(refusal):
            body = body | {"member_birth_date": await ask("member_birth_date")}
        return {names.get(name, name): value for name, value in body.items()}

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        path = f"authorizations/{case_number}"

        async def landed() -> Json | None:
            held: Json = await self.send("GET", order.payer_id, path)
            return (
                held
                if any(each["sha256"] == hashlib.sha256(content).hexdigest() for each in held["documents"])
                else None
            )

        upload = {"filename": filename, "content_base64": encode(content)}
        await self.send("POST", order.payer_id, f"{path}/documents", json=upload, landed=landed)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        for each in await self.send(
            "GET", member.payer_id, "members", params={"member_id": member.member_id}
        ):
            return coverage_result(
                each["status"] == "active",
                each["coverage_start"],
                each["coverage_end"],
                each["other_payer_id"],
            )
        return None

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        asked = {"member_id": member.member_id, "service_date": service_date}
        for each in await self.send("GET", member.payer_id, "claims", params=asked):
            dollars = sum(line["cents_paid"] for line in each["lines"]) / 100
            return claim_result(
                each["claim_number"],
                each["claim_status"],
                [line["status"] for line in each["lines"]],
                dollars,
            )
        return None

    def standing(self, held: Json) -> RequestStatus:
        result = {
            "decision": held["decision"],
            "reference": held["authorization_number"] or held["case_number"],
        }
        if granted := held["granted"]:
            result |= {"units": granted["units"], "start": granted["start_date"], "end": granted["end_date"]}
        return RequestStatus(
            held["case_number"], result, bool(held["documents_wanted"]), held["reason"] or ""
        )

    async def send(self, method: str, payer_id: str, path: str, **options: Any) -> Any:
        return await self.client.request(method, f"{self.api}/payers/{payer_id}/{path}", **options)

    @property
    def api(self) -> str:
        return f"{self._access['url']}/api"

    async def _find(self, order: Order) -> Json | None:
        for held in await self.send(
            "GET", order.payer_id, "authorizations", params={"member_id": order.member_id}
        ):
            asked = held["requested"]
            if covers(order, asked["service_code"], asked["start_date"], asked["end_date"]):
                return held  # type: ignore[no-any-return]
        return None

    def _login(self) -> httpx.Request:
        body = {key: self._access[key] for key in ("username", "password")}
        return self._http.build_request(
            "POST", f"{self.api}/login", json=body | {"totp": pyotp.TOTP(self._access["totp_secret"]).now()}
        )
