"""Mistakes in X12."""

from collections.abc import Sequence

from opseval.health.formats.x12.segments import Delimiters, Segment, find
from opseval.health.reference.channel import GetValue, RequestStatus
from opseval.health.reference.chart import Order
from opseval.health.systems.clearinghouse.reference import X12


class WrongTerminator(X12):
    """Ends its segments with a line break, whatever the payer's guide says."""

    delimiters = Delimiters(terminator="\n")


class CmForPcs(X12):
    """Puts the ICD-10-CM diagnosis where the ICD-10-PCS procedure belongs."""

    async def inpatient_procedure(self, order: Order, get_value: GetValue) -> tuple[str, str]:
        return "ZZ", str(await get_value("diagnosis_code")).replace(".", "")


class DownIsDenied(X12):
    """Takes an answer with no decision in it for a denial."""

    def check_answer(self, answer: list[Segment], cause: str | None, expected: str) -> None:
        return None

    def status_of(self, event: Sequence[Segment]) -> RequestStatus:
        if find(event, "HCR")[0]:
            return super().status_of(event)
        return RequestStatus(None, {"decision": "denied"})
