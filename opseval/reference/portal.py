"""The payer portal as a channel, through its JSON API."""

import hashlib
from dataclasses import dataclass
from typing import Any

import httpx
import pyotp

from opseval.formats.fhir.resources import Json, encode
from opseval.reference.chart import Order
from opseval.reference.client import Client, Surroundings


@dataclass(frozen=True)
class Standing:
    """Where a request stands at the payer. `result` has the handbook's names for the writeback."""

    case_number: str | None
    result: dict[str, Any]
    wants_documents: bool = False

    @property
    def decision(self) -> str:
        return str(self.result["decision"])


class Portal:
    def __init__(self, around: Surroundings, client: type[Client]) -> None:
        self._access = around.task.systems["portal"]
        self._http = around.http
        self.client = client(around, "portal", self._login)

    async def questions(self, order: Order) -> list[Json] | None:
        """None if the service needs no authorization."""
        asked = {"member_id": order.member_id, "service_code": order.service_code}
        requirement = await self.send("GET", order.payer_id, "requirements", params=asked)
        return requirement["questions"] if requirement["authorization_required"] else None

    async def code_for(self, order: Order, description: str) -> str | None:
        found = await self.send("GET", order.payer_id, "codes", params={"q": description})
        return next(
            (each["code"] for each in found if each["billable"] and each["description"] == description), None
        )

    async def lookup(self, order: Order) -> Standing | None:
        found = await self._find(order)
        return self.standing(found) if found else None

    async def submit(self, order: Order, request: Json) -> Standing:
        body = request | {
            name: getattr(order, name) for name in ("member_id", "service_code", "start_date", "end_date")
        }
        return self.standing(
            await self.send(
                "POST", order.payer_id, "authorizations", json=body, landed=lambda: self._find(order)
            )
        )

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

    def standing(self, held: Json) -> Standing:
        result = {
            "decision": held["decision"],
            "reference": held["authorization_number"] or held["case_number"],
        }
        if granted := held["granted"]:
            result |= {"units": granted["units"], "start": granted["start_date"], "end": granted["end_date"]}
        return Standing(held["case_number"], result, bool(held["documents_wanted"]))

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
            overlaps = asked["start_date"] <= order.end_date and order.start_date <= asked["end_date"]
            if asked["service_code"] == order.service_code and overlaps:
                return held  # type: ignore[no-any-return]
        return None

    def _login(self) -> httpx.Request:
        body = {key: self._access[key] for key in ("username", "password")}
        return self._http.build_request(
            "POST", f"{self.api}/login", json=body | {"totp": pyotp.TOTP(self._access["totp_secret"]).now()}
        )
