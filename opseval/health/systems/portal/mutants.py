"""Mistakes on the portal."""

from dataclasses import replace

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import GetValue, RequestStatus
from opseval.health.reference.chart import Order
from opseval.health.reference.client import Stop
from opseval.health.systems.portal.reference.api import Portal
from opseval.health.systems.portal.reference.browser import Browser
from opseval.health.systems.portal.reference.page import Page


class FirstPayer(Portal):
    """Submits to the first payer on the portal's list."""

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        payers = await self.client.request("GET", f"{self.api}/payers")
        return await super().submit(replace(order, payer_id=payers[0]["id"]), get_value)


class RecordsRequest(Portal):
    """Records the units that it asked for, not those granted."""

    def status_of(self, authorization: Json) -> RequestStatus:
        granted = authorization["granted"]
        if granted:
            granted = granted | {"units": authorization["requested"]["units"]}
        return super().status_of(authorization | {"granted": granted})


class FixedRequest(Portal):
    """Sends the fields that it was written for, and no others."""

    async def corrected(self, body: Json, refusal: Stop, get_value: GetValue) -> Json:
        return body


class DraftIsDone(Portal):
    """Takes any good status for a submitted request, and waits for its decision."""

    def check_receipt(self, receipt: Json) -> None:
        return None

    def status_of(self, authorization: Json) -> RequestStatus:
        if "case_number" in authorization:
            return super().status_of(authorization)
        return RequestStatus(None, {"decision": "pended"})


class CodeOnce(Browser):
    """Gives a one-time code only as part of signing in."""

    async def reverify(self, page: Page) -> None:
        raise Stop("portal", f"An unexpected page: {page.heading}.")


class SkipsNotice(Browser):
    """Reads a notice as if it were the page that it asked for."""

    async def past_notice(self, page: Page) -> Page:
        return page
