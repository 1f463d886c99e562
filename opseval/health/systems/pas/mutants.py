"""Mistakes on PAS."""

from typing import Any

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.chart import Order
from opseval.health.systems.pas.reference import Pas


class DanglingReference(Pas):
    """Refers to its Practitioner, and leaves it out of the Bundle."""

    def parties(self, order: Order, **claimed: Any) -> list[Json]:
        return [each for each in super().parties(order, **claimed) if each["resourceType"] != "Practitioner"]


class CompleteIsApproved(Pas):
    """Reads `outcome: complete` as an approval."""

    def decision(self, response: Json, action: Json) -> str:
        return "approved" if response["outcome"] == "complete" else "pended"
