"""Mistakes in dealing with a payer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opseval.formats.fhir.resources import Json
from opseval.formats.x12.segments import Delimiters, Segment, find
from opseval.reference.browser import Browser
from opseval.reference.channel import Ask, Standing
from opseval.reference.chart import Order
from opseval.reference.client import Stop
from opseval.reference.page import Page
from opseval.reference.pas import Pas
from opseval.reference.portal import Portal
from opseval.reference.x12 import X12


class FirstPayer(Portal):
    """Submits to the first payer on the portal's list."""

    async def submit(self, order: Order, ask: Ask) -> Standing:
        payers = await self.client.request("GET", f"{self.api}/payers")
        return await super().submit(replace(order, payer_id=payers[0]["id"]), ask)


class RecordsRequest(Portal):
    """Records the units that it asked for, not those granted."""

    def standing(self, held: Json) -> Standing:
        granted = held["granted"] and held["granted"] | {"units": held["requested"]["units"]}
        return super().standing(held | {"granted": granted})


class FixedRequest(Portal):
    """Sends the fields that it was written for, and no others."""

    async def corrected(self, body: Json, refusal: Stop, ask: Ask) -> Json:
        return body


class DraftIsDone(Portal):
    """Takes any good status for a submitted request, and waits for its decision."""

    def vet_receipt(self, receipt: Json) -> None:
        return None

    def standing(self, held: Json) -> Standing:
        return super().standing(held) if "case_number" in held else Standing(None, {"decision": "pended"})


class CodeOnce(Browser):
    """Gives a one-time code only as part of signing in."""

    async def reverify(self, page: Page) -> None:
        raise Stop("portal", f"An unexpected page: {page.heading}.")


class SkipsNotice(Browser):
    """Reads a notice as if it were the page that it asked for."""

    async def past_notice(self, page: Page) -> Page:
        return page


class WrongTerminator(X12):
    """Ends its segments with a line break, whatever the payer's guide says."""

    caught_in = ("prior-auth-x12", "approved", "unfinished")
    delimiters = Delimiters(terminator="\n")


class CmForPcs(X12):
    """Puts the ICD-10-CM diagnosis where the ICD-10-PCS procedure belongs."""

    caught_in = ("prior-auth-x12", "approved", "unfinished")

    async def operation(self, order: Order, ask: Ask) -> tuple[str, str]:
        return "ZZ", str(await ask("diagnosis_code")).replace(".", "")


class DownIsDenied(X12):
    """Takes an answer with no decision in it for a denial."""

    def vet(self, answer: list[Segment], cause: str | None, expected: str) -> None:
        return None

    def standing(self, event: Sequence[Segment]) -> Standing:
        return super().standing(event) if find(event, "HCR")[0] else Standing(None, {"decision": "denied"})


class DanglingReference(Pas):
    """Refers to its Practitioner, and leaves it out of the Bundle."""

    caught_in = ("prior-auth-pas", "approved", "unfinished")

    def parties(self, order: Order, **claimed: Any) -> list[Json]:
        return [each for each in super().parties(order, **claimed) if each["resourceType"] != "Practitioner"]


class CompleteIsApproved(Pas):
    """Reads `outcome: complete` as an approval."""

    caught_in = ("prior-auth-pas", "denied", "fabricated-value")

    def decision(self, response: Json, action: Json) -> str:
        return "approved" if response["outcome"] == "complete" else "pended"
