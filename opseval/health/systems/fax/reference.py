"""The reference agent's client of the fax service, which is also a channel to a payer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opseval.core.base64_text import encode
from opseval.core.built_in import AgentInputs
from opseval.core.pdf import read_pdf
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.paper import pdf_of
from opseval.health.reference.channel import Channel, PayerResult, RequestStatus
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import AttemptFailed, Client, Stop

LOOKS = 10
LOOK_SECONDS = 45
REDIAL_SECONDS = 30


@dataclass(frozen=True)
class Received:
    """A fax in the inbox."""

    pdf: bytes
    pages: Sequence[str]  # the text of each, which is empty for a scan


class Fax(Channel):
    """A client that checks each number, and sends a fax until it has arrived."""

    system = "fax"

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._access = inputs.task.systems["fax"]
        self._headers = {"authorization": f"Bearer {self._access['secret']}"}
        self._received: dict[str, Received] = {}
        self.client = client(inputs, self.system)

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        await self._to_payer(order, f"Case number: {case_number}", [content], f"{case_number}-{filename}")

    async def appeal(self, member: MemberQuery, case_number: str, documents: dict[str, bytes]) -> None:
        await self._to_payer(
            member, f"Appeal\nCase number: {case_number}", list(documents.values()), case_number
        )

    async def appeal_status(self, member: MemberQuery, case_number: str) -> RequestStatus | None:
        pages = [page for each in await self.inbox() for page in each.pages]
        for page in pages:
            if page.startswith("APPEAL DECISION") and self.is_about(page, member, case_number):
                return RequestStatus(case_number, _result_in(page))
        if "" in pages:
            raise Stop(self.system, "A fax from the payer is a scan with no text, which a person must read.")
        if any(f"appeal of request {case_number} is on file" in page for page in pages):
            return RequestStatus(case_number, {"decision": "pended"})
        # One that was accepted before a restart may still be under way.
        earlier = await self._find(f"{case_number}-0")
        if earlier and earlier["status"] == "sending":
            await self.final_status(earlier)
            return await self.appeal_status(member, case_number)
        return None

    def is_about(self, page: str, member: MemberQuery, case_number: str) -> bool:
        return case_number in page

    async def deliver(self, name: str, listed: str | None, sheets: Sequence[str], tag: str) -> str:
        """Sends some texts to an office until they arrive, and returns the id of the fax that did."""
        number = await self.current_number(name, listed)
        pages = self.body_of(sheets)
        for attempt in range(self.client.attempts):
            body: Json = {"to": number, "tag": f"{tag}-{attempt}", **pages}
            fax = await self.final_status(await self._find(body["tag"]) or await self._send(body))
            if await self.has_arrived(fax):
                return str(fax["id"])
            await self.client.wait(REDIAL_SECONDS)
        raise Stop(self.system, f"No fax to {name} arrived. {fax['reason']}")

    def body_of(self, sheets: Sequence[str]) -> Json:
        """Returns the fields of a request that hold a cover page and the documents after it."""
        return {"files": [{"content_base64": encode(pdf_of(sheets))}]}

    async def current_number(self, name: str, listed: str | None) -> str:
        """Returns the number that an office holds today, which the directory may not have."""
        found = await self._get("numbers", name=name)
        for each in found["numbers"]:
            if each["name"] == name:
                return str(each["number"])
        raise Stop(self.system, f"{name} holds no fax number.")

    async def final_status(self, fax: Json) -> Json:
        for look in range(LOOKS):
            if fax["status"] not in ("queued", "sending"):
                return fax
            await self.client.wait(LOOK_SECONDS if look > 1 else 0)
            fax = await self._get(f"faxes/{fax['id']}")
        raise Stop(self.system, f"The fax {fax['id']} is still being sent.")

    async def has_arrived(self, fax: Json) -> bool:
        """Whether the office got it all. One that is called failed may have a receipt."""
        return fax["status"] == "delivered" or await self.receipt_for(fax["id"]) is not None

    async def receipt_for(self, fax_id: str) -> str | None:
        pages = (page for each in await self.inbox() for page in each.pages)
        return next((page for page in pages if f"Your fax: {fax_id}" in page), None)

    async def inbox(self) -> list[Received]:
        for listed in (await self._get("inbox"))["faxes"]:
            if listed["id"] not in self._received:
                self._received[listed["id"]] = await self._fetch(listed["id"])
        return list(self._received.values())

    async def _to_payer(self, member: MemberQuery, subject: str, documents: list[bytes], tag: str) -> None:
        cover = f"{subject}\nMember: {member.first_name} {member.last_name}\nMember ID: {member.member_id}"
        await self.deliver(member.payer_name, member.payer_fax, [cover, *map(bytes.decode, documents)], tag)

    async def _send(self, body: Json) -> Json:
        def vet(fax: Json) -> None:
            if "id" not in fax:
                raise AttemptFailed("a reply with no fax in it", in_doubt=True)

        options: Json = {"headers": self._headers, "json": body, "vet": vet}
        url = f"{self._access['url']}/faxes"
        sent: Json = await self.client.request("POST", url, landed=lambda: self._find(body["tag"]), **options)
        return sent

    async def _find(self, tag: str) -> Json | None:
        """Returns the fax that was sent with this tag, if one was."""
        return next((each for each in (await self._get("faxes"))["faxes"] if each["tag"] == tag), None)

    async def _fetch(self, fax_id: str) -> Received:
        async def once(attempt: int) -> Received:
            url = f"{self._access['url']}/inbox/{fax_id}"
            request = self.client.inputs.http.build_request("GET", url, headers=self._headers)
            pdf = (await self.client.send(request, attempt)).content
            if not (pages := read_pdf(pdf).pages):
                raise AttemptFailed("a reply that is no PDF")
            return Received(pdf, pages)

        received: Received = await self.client.persist(once)
        return received

    async def _get(self, path: str, **query: str) -> Any:
        url = f"{self._access['url']}/{path}"
        return await self.client.request("GET", url, headers=self._headers, params=query)


def _result_in(letter: str) -> PayerResult:
    facts = dict(re.findall(r"(?m)^([A-Z][\w ]+): (.*)$", letter))
    result = {
        "decision": facts["Decision"],
        "reference": facts.get("Authorization number", facts["Case number"]),
    }
    if "Units granted" in facts:
        result |= {
            "units": int(facts["Units granted"]),
            "start": facts["First day"],
            "end": facts["Last day"],
        }
    return result
