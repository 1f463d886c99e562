"""What the job needs from any way to a payer."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from opseval.core.built_in import AgentInputs
from opseval.health.formats import ndc
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import Client, Stop
from opseval.health.reference.handbook_tables import table_under
from opseval.health.reference.parts import Parts

# Gives the value of a request's field, or the answer to a clinical question, by its name. Dates are ISO.
# `documents` are the contents of those that a payer may have, by file name.
GetValue = Callable[[str], Awaitable[Any]]
PayerResult = dict[str, Any]  # under the handbook's names for the writeback
Found = TypeVar("Found")
REQUEST_FIELDS = (
    *("member_id", "service_code", "diagnosis_code", "units", "start_date", "end_date"),
    *("provider_npi", "contact_name", "contact_phone"),
)


@dataclass(frozen=True)
class RequestStatus:
    """Where a request stands at the payer."""

    case_number: str | None
    result: PayerResult
    wants_documents: bool = False
    reason: str = ""

    @property
    def decision(self) -> str:
        return str(self.result["decision"])


class Unsupported(Stop):
    """A Stop because the channel has no such operation."""

    def __init__(self, system: str) -> None:
        super().__init__(system, f"{system} can't do what the job needs.")


class Channel:
    """A client of one way to a payer. Each method that it has no operation for raises Unsupported."""

    system: str
    tells_if_required = True  # before any request is made

    @classmethod
    def open(cls, inputs: AgentInputs, parts: Parts) -> "Channel":
        """Returns a client of this channel, made of these parts."""
        make: Callable[..., Channel] = parts.of(cls)
        return make(inputs, parts.of(Client))

    async def is_required(self, order: Order) -> bool:
        raise Unsupported(self.system)

    async def code_for(self, order: Order, description: str) -> str | None:
        """Returns the payer's code for the diagnosis with this description."""
        raise Unsupported(self.system)

    async def lookup(self, order: Order) -> RequestStatus | None:
        """Returns the status of a request on file that covers the order, if there is one."""
        raise Unsupported(self.system)

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        raise Unsupported(self.system)

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        raise Unsupported(self.system)

    async def appeal(self, member: MemberQuery, case_number: str, documents: dict[str, bytes]) -> None:
        """Files an appeal with these documents, by file name."""
        raise Unsupported(self.system)

    async def appeal_status(self, member: MemberQuery, case_number: str) -> RequestStatus | None:
        """Returns where the appeal of a request stands, or None if the payer has none."""
        raise Unsupported(self.system)

    async def call_about(self, member: MemberQuery, case_number: str) -> RequestStatus:
        raise Unsupported(self.system)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        """Returns the member's coverage, or None if the payer doesn't know the member."""
        raise Unsupported(self.system)

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        """Returns the status of the claim for that day, or None if the payer has no such claim."""
        raise Unsupported(self.system)


async def answers_to(questions: Iterable[Json], get_value: GetValue) -> dict[str, str | float]:
    """Returns the answers to those of the payer's questions that apply."""
    answers: dict[str, str | float] = {}
    for question in questions:
        if all(answers.get(earlier) == answer for earlier, answer in question["when"].items()):
            answers[question["id"]] = await get_value(question["id"])
    return answers


async def on_any(channels: Sequence[Channel], act: Callable[[Channel], Awaitable[Found]]) -> Found:
    """Returns the result of `act` on the first channel where it works.

    It moves on from a channel that fails, or that can't do it. Any other Stop is final.
    """
    stops = []
    for channel in channels:
        try:
            return await act(channel)
        except Stop as stop:
            if stop.blocked_by != channel.system:
                raise
            stops.append(stop)
    raise min(stops, key=lambda each: isinstance(each, Unsupported))


def reaching(payer_id: str, channels: Sequence[Channel], handbook: str) -> list[Channel]:
    """Returns the channels, less any portal that the handbook gives only to other payers."""
    portals = {row[0]: row[2].strip("`") for row in table_under("Each payer's portal", handbook)}
    others = set(portals.values()) - {portals.get(payer_id)}
    return [each for each in channels if each.system not in others]


def claim_result(number: str, status: str, line_statuses: Iterable[str], dollars: float) -> PayerResult:
    decision = "partial" if status == "paid" and "denied" in line_statuses else status
    return {"decision": decision, "reference": number} | ({"amount": f"{dollars:.2f}"} if dollars else {})


def coverage_result(is_active: bool, start: str, end: str | None, other_payer_id: str | None) -> PayerResult:
    if is_active:
        decision = "active"
    elif other_payer_id:
        decision = "other-payer"
    else:
        decision = "terminated"
    result = {"decision": decision, "reference": other_payer_id, "start": start, "end": end}
    return {name: value for name, value in result.items() if value}


def covers(order: Order, service_code: str, start_date: str, end_date: str) -> bool:
    """Whether a request is for the order's service, on dates that overlap the order's."""
    is_same = ndc.as_billed(service_code) == ndc.as_billed(order.service_code)
    return is_same and start_date <= order.end_date and order.start_date <= end_date
