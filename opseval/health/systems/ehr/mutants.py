"""Mistakes on an EHR's screens."""

from opseval.health.reference.client import Stop
from opseval.health.systems.ehr.reference.screens import Screens
from opseval.health.systems.portal.reference.page import Page


class StaysLocked(Screens):
    """Doesn't know the page of a locked session."""

    async def unlock(self, page: Page) -> None:
        raise Stop("ehr", f"An unexpected page: {page.heading}.")


class TakesOver(Screens):
    """Takes over a chart that a colleague has open."""

    async def on_chart_in_use(self, page: Page) -> None:
        await self.press(page, "Take over")


class AcceptsAlert(Screens):
    """Gets rid of an alert by its first button."""

    async def answer_alert(self, page: Page) -> None:
        await self._send(page, "Accept", {})


class SavedIsSigned(Screens):
    """Takes a page that says "Saved" for a signed note."""

    def check_signed(self, page: Page) -> None:
        return


class SkipsBanner(Screens):
    """Never looks at whose chart a page is."""

    def is_about(self, page: Page, patient: str) -> bool:
        return True
