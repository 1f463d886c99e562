"""The second portal as a channel. With no browser, this client makes the calls that the application makes."""

from collections.abc import Callable
from typing import Any

import httpx

from opseval.core.base64_text import encode
from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import Channel, GetValue, PayerResult, RequestStatus, answers_to, covers
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import AttemptFailed, Client, Landed, Stop

DECISIONS = {"Certified": "approved", "Modified": "partial", "Not certified": "denied", "Open": "pended"}


class SecondPortal(Channel):
    """The reference agent's client of the second portal."""

    system = "second-portal"

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._access = inputs.task.systems[self.system]
        self._http = inputs.http
        self._prompts: list[Json] = []
        self.client = client(inputs, self.system, self._sign_in)

    async def is_required(self, order: Order) -> bool:
        criteria = await self._call(
            order, "criteria", subscriber=order.member_id, procedure=order.service_code
        )
        self._prompts = criteria["prompts"]
        return bool(criteria["needed"])

    async def code_for(self, order: Order, description: str) -> str | None:
        found = await self._suggestions(order, "condition", description)
        return next((each["code"] for each in found if each["name"] == description), None)

    async def lookup(self, order: Order) -> RequestStatus | None:
        found = await self._find(
            order, lambda each: covers(order, each["procedure"], each["from_day"], each["to_day"])
        )
        return _status_of(found) if found else None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        questions = ({"id": each["key"], "when": each["shown_if"]} for each in self._prompts)
        diagnosis = await get_value("diagnosis_code")
        fields = {
            "subscriber": order.member_id,
            "born": order.birth_date,
            "procedure": order.service_code,
            "condition": self.pick(await self._suggestions(order, "condition", diagnosis), diagnosis),
            "replies": await answers_to(questions, get_value),
            "quantity": await get_value("units"),
            "from_day": order.start_date,
            "to_day": order.end_date,
            "clinician_npi": order.provider_npi,
            "clinician_name": order.contact_name,
            "callback": order.contact_phone,
        }
        await self._commit(order, "send", fields, lambda: self.lookup(order))
        return await self.lookup(order) or RequestStatus(None, {"decision": "pended"})

    def pick(self, suggestions: list[Json], code: str) -> str:
        """Returns the suggestion that is the code."""
        if all(each["code"] != code for each in suggestions):
            raise Stop(self.system, f"The portal doesn't offer {code}.")
        return code

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        async def landed() -> Json | None:
            return await self._find(
                order, lambda each: each["tracking"] == case_number and filename in each["records"]
            )

        await self._commit(
            order, "add-record", {"tracking": case_number, "file": _file(filename, content)}, landed
        )

    async def appeal(self, member: MemberQuery, case_number: str, documents: dict[str, bytes]) -> None:
        fields = {"tracking": case_number, "files": [_file(*each) for each in documents.items()]}
        await self._commit(member, "appeal", fields, lambda: self.appeal_status(member, case_number))

    async def appeal_status(self, member: MemberQuery, case_number: str) -> RequestStatus | None:
        found = await self._find(member, lambda each: each["tracking"] == case_number and each["appeals"])
        return _status_of(found) if found else None

    def check_toast(self, reply: Json) -> None:
        """Raises AttemptFailed unless the toast says that it worked. With none, it may have."""
        if reply.get("toast", {}).get("tone") != "success":
            raise AttemptFailed("no toast of success", in_doubt=True)

    async def _commit(self, member: MemberQuery, name: str, fields: Json, landed: Landed) -> None:
        body = {"plan": member.payer_id, **fields}
        await self.client.request("POST", self._url(name), json=body, vet=self.check_toast, landed=landed)

    async def _suggestions(self, order: Order, kind: str, text: str) -> list[Json]:
        return list((await self._call(order, "suggest", kind=kind, text=text))["suggestions"])

    async def _find(self, member: MemberQuery, is_wanted: Callable[[Json], object]) -> Json | None:
        activity = await self._call(member, "activity", subscriber=member.member_id)
        return next(filter(is_wanted, reversed(activity["precertifications"])), None)

    async def _call(self, member: MemberQuery, name: str, **fields: str) -> Any:
        return await self.client.request("POST", self._url(name), json={"plan": member.payer_id, **fields})

    def _url(self, name: str) -> str:
        return f"{self._access['url']}/calls/{name}"

    def _sign_in(self) -> httpx.Request:
        user = {"user_id": self._access["username"], "passphrase": self._access["password"]}
        return self._http.build_request("POST", self._url("sign-in"), json=user)


def _file(name: str, content: bytes) -> Json:
    return {"name": name, "content_base64": encode(content)}


def _status_of(found: Json) -> RequestStatus:
    result: PayerResult = {
        "decision": DECISIONS[found["standing"]],
        "reference": found["certification"] or found["tracking"],
    }
    if found["certification"]:
        result |= {
            "units": found["certified_quantity"],
            "start": found["certified_from"],
            "end": found["certified_to"],
        }
    return RequestStatus(found["tracking"], result, bool(found["awaiting"]), found["remarks"] or "")
