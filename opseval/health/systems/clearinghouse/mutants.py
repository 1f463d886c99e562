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

    async def operation(self, order: Order, ask: GetValue) -> tuple[str, str]:
        return "ZZ", str(await ask("diagnosis_code")).replace(".", "")


class DownIsDenied(X12):
    """Takes an answer with no decision in it for a denial."""

    def vet(self, answer: list[Segment], cause: str | None, expected: str) -> None:
        return None

    def standing(self, event: Sequence[Segment]) -> RequestStatus:
        return (
            super().standing(event) if find(event, "HCR")[0] else RequestStatus(None, {"decision": "denied"})
        )
