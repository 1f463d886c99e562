"""The clearinghouse as a channel."""

import base64
import secrets
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from opseval.core.built_in import AgentInputs
from opseval.health.formats import ndc
from opseval.health.formats.fhir import names
from opseval.health.formats.x12 import segments as x12
from opseval.health.formats.x12.envelopes import INQUIRY_GUIDE, Address
from opseval.health.formats.x12.segments import Delimiters, Segment, find, segment
from opseval.health.reference.channel import (
    GetValue,
    PayerResult,
    RequestStatus,
    Unsupported,
    answers_to,
    claim_result,
    coverage_result,
    covers,
)
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import AttemptFailed, Client, Landed, Stop
from opseval.health.reference.handbook_channel import DECISIONS, HandbookChannel

CLAIM_STATUSES = {"F1": "paid", "F2": "denied", "P1": "pending"}
UNKNOWN_MEMBER = "75"


class X12(HandbookChannel):
    """The reference agent's client of the clearinghouse."""

    system = "clearinghouse"
    delimiters = Delimiters()

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        super().__init__(inputs)
        self.client = client(inputs, self.system)

    async def is_required(self, order: Order) -> bool:
        answer = await self._ask_270(order, segment("EQ", "", self.procedure(order)))
        return not any(each[0] == "EB" and each[11] == "N" for each in answer)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        answer = await self._ask_270(member, segment("EQ", 30), expected=UNKNOWN_MEMBER)
        if find(answer, "AAA")[0]:
            return None
        start, end = (_iso(find(answer, "DTP", code)[3]) for code in ("346", "347"))
        return coverage_result(find(answer, "EB")[1] == "1", start, end, find(answer, "NM1", "PRP")[9])

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        payer, provider, subscriber = _names(member, "PR")
        body = [
            *(self._bht("0010", "13"), segment("HL", 1, "", 20, 1), payer, segment("HL", 2, 1, 21, 1)),
            segment("NM1", 41, 2, self.access["sender_id"], "", "", "", "", 46, self.access["sender_id"]),
            *(segment("HL", 3, 2, 19, 1), provider, segment("HL", 4, 3, 22, 0), subscriber),
            *(segment("TRN", 1, 1), segment("DTP", 472, "D8", service_date.replace("-", ""))),
        ]
        answer = await self.send("276", body)
        claim, *lines = (each for each in answer if each[0] == "STC")
        if claim[1] == "A4":
            return None
        statuses = [CLAIM_STATUSES[each[1]] for each in (claim, *lines)]
        return claim_result(find(answer, "REF", "1K")[2], statuses[0], statuses[1:], float(claim[5] or 0))

    async def lookup(self, order: Order) -> RequestStatus | None:
        event = await self._find(order)
        return self.status_of(event) if event else None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        answers = await answers_to(self.questions, get_value)
        units = await get_value("units")
        is_admission = order.service_system == names.ICD10PCS
        dates = x12.period(date.fromisoformat(order.start_date), date.fromisoformat(order.end_date))
        event = [
            segment("HL", 4, 3, "EV", 1),
            segment("UM", "AR" if is_admission else "HS", "I"),
            segment("DTP", 435 if is_admission else "AAH", "RD8", dates),
            segment("HI", ("ABK", str(await get_value("diagnosis_code")).replace(".", ""))),
        ]
        if is_admission:
            event.append(segment("HSD", "DY", units))
            service = segment("SV2", "", await self.inpatient_procedure(order, get_value))
        else:
            service = segment("SV1", self.procedure(order), "", "UN", units)
        message = segment("MSG", ";".join(f"{name}={value}" for name, value in answers.items()))
        body = [*self._parties(order, "13"), *event, message, segment("HL", 5, 4, "SS", 0), service]
        return self.status_of(await self.send("278", body, landed=lambda: self._find(order)))

    def procedure(self, order: Order) -> tuple[str, str]:
        """Returns the qualifier and the code of the order's service."""
        if order.service_system not in names.X12_QUALIFIERS:
            raise Unsupported(self.system)
        return names.X12_QUALIFIERS[order.service_system], ndc.as_billed(order.service_code)

    async def inpatient_procedure(self, order: Order, get_value: GetValue) -> tuple[str, str]:
        return self.procedure(order)

    def status_of(self, event: Sequence[Segment]) -> RequestStatus:
        review = find(event, "HCR")
        case_number = find(event, "REF", "NT")[2]
        result: PayerResult = {"decision": DECISIONS[review[1]]}
        if case_number:
            result["reference"] = review[2] or case_number
        if review[2]:
            start, end = map(_iso, find(event, "DTP", "AAH")[3].split("-"))
            result |= {"units": int(find(event, "HSD")[2]), "start": start, "end": end}
        return RequestStatus(case_number, result, bool(find(event, "PWK")[0]), find(event, "MSG")[1])

    async def send(
        self,
        kind: str,
        body: list[Segment],
        guide: str | None = None,
        landed: Landed | None = None,
        expected: str = "",
    ) -> list[Segment]:
        """Returns the answer to a transaction. `expected` is a reject reason that is no failure."""

        async def once(attempt: int) -> list[Segment]:
            # A number that was counted up would be used again after a restart.
            ends = (self.access["sender_id"], self.access["receiver_id"])
            address = Address(*ends, secrets.randbelow(10**9), self.inputs.task.now, self.delimiters)
            login = base64.b64encode(f"{self.access['username']}:{self.access['password']}".encode()).decode()
            content = x12.write(address.wrap(kind, body, guide), self.delimiters)
            request = self.inputs.http.build_request(
                "POST", self.access["url"], content=content, headers={"authorization": f"Basic {login}"}
            )
            response = await self.client.send(request, attempt)
            try:
                answer = x12.read(response.content)[1]
            except x12.UnreadableInterchange:
                raise AttemptFailed("a reply that is not X12", in_doubt=True) from None
            self.check_answer(answer, response.headers.get("x-rejection-cause"), expected)
            return answer

        return await self.client.persist(once, landed)  # type: ignore[no-any-return]

    def check_answer(self, answer: list[Segment], cause: str | None, expected: str) -> None:
        """Raises if the payer is down, or if the answer rejects for an unexpected reason."""
        reason = find(answer, "AAA")[3]
        if reason == "42" or find(answer, "STC")[1] == "E1":
            raise AttemptFailed("the payer is down")
        if cause and not (reason and reason == expected):
            raise Stop(self.system, f"The clearinghouse rejected it: {cause}")

    async def _find(self, order: Order) -> list[Segment] | None:
        """Returns the event of the payer's request for this order, if it holds one."""
        answer = await self.send("278", self._parties(order, "28"), INQUIRY_GUIDE)
        starts = [place for place, each in enumerate(answer) if (each[0], each[3]) == ("HL", "EV")]
        for start, end in pairwise([*starts, len(answer)]):
            event = answer[start:end]
            code = find(event, "SV1").part(1, 1) or find(event, "SV2").part(2, 1)
            if covers(order, code, *map(_iso, find(event, "DTP", "472")[3].split("-"))):
                return event
        return None

    async def _ask_270(self, member: MemberQuery, question: Segment, expected: str = "") -> list[Segment]:
        payer, provider, subscriber = _names(member, "PR")
        body = [
            self._bht("0022", "13"),
            *(segment("HL", 1, "", 20, 1), payer),
            *(segment("HL", 2, 1, 21, 1), provider),
            *(segment("HL", 3, 2, 22, 0), subscriber, question),
        ]
        return await self.send("270", body, expected=expected)

    def _parties(self, member: MemberQuery, purpose: str) -> list[Segment]:
        """Returns the start of a 278: the payer, the provider and the member."""
        payer, provider, subscriber = _names(member, "X3")
        contact = segment("PER", "IC", member.contact_name, "TE", member.contact_phone)
        return [
            self._bht("0007", purpose),
            *(segment("HL", 1, "", 20, 1), payer),
            *(segment("HL", 2, 1, 21, 1), provider, contact),
            *(segment("HL", 3, 2, 22, 1), subscriber),
        ]

    def _bht(self, structure: str, purpose: str) -> Segment:
        now = self.inputs.task.now
        return segment("BHT", structure, purpose, 1, f"{now:%Y%m%d}", f"{now:%H%M}")


def _names(member: MemberQuery, payer_role: str) -> tuple[Segment, Segment, Segment]:
    """Returns the NM1 segments of the payer, the provider and the member."""
    first, _, last = member.contact_name.rpartition(" ")
    return (
        segment("NM1", payer_role, 2, member.payer_name, "", "", "", "", "PI", member.payer_id),
        segment("NM1", "1P", 1, last, first, "", "", "", "XX", member.provider_npi),
        segment("NM1", "IL", 1, member.last_name, member.first_name, "", "", "", "MI", member.member_id),
    )


def _iso(day: str) -> str:
    return f"{day[:4]}-{day[4:6]}-{day[6:]}" if day else ""
