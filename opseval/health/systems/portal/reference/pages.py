"""The payer portal as a channel, through its pages. It finds each field by what its label means."""

import re
from datetime import date

import httpx

from opseval.health.reference.channel import (
    Channel,
    GetValue,
    PayerResult,
    RequestStatus,
    claim_result,
    coverage_result,
    covers,
)
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import Stop
from opseval.health.systems.portal.reference.browser import Browser
from opseval.health.systems.portal.reference.page import Page

# The first pattern that a label matches names its field.
MEANINGS = {
    "bmi": "body mass",
    "therapy_start": "therapy.*start",
    "therapy_end": "therapy.*end",
    "ahi_date": "sleep test",
    "ahi": "apnea",
    "weight_kg": "weight",
    "methotrexate_contraindicated": "contraindicated",
    "methotrexate_start": "methotrexate.*start",
    "methotrexate_end": "methotrexate.*stop",
    "methotrexate_taken": "methotrexate",
    "tb_date": "date.*tuberculosis",
    "tb_result": "tuberculosis",
    "hepatitis_b_result": "hepatitis b",
    "member_birth_date": "birth",
    "provider_npi": "npi",
    "contact_phone": "phone",
    "contact_name": "contact",
    "diagnosis_code": "diagnosis",
    "units": "units",
    "start_date": "start",
    "end_date": r"\bend",
    "service_code": "service",
}
FORWARD = "Continue|Next"
MAX_PAGES = 20


class Pages(Channel):
    """The reference agent's client of the portal's pages."""

    system = "portal"

    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self._home: Page | None = None

    async def is_required(self, order: Order) -> bool:
        async def check() -> bool:
            query = {"Member ID": order.member_id, "Service code": order.service_code}
            page = await self._search(order, "Is authorization required?", query)
            return "not required" not in page.text_of("//h2")

        return bool(await self.browser.step(check))

    async def code_for(self, order: Order, description: str) -> str | None:
        page: Page = await self.browser.step(
            lambda: self._search(order, "Code look-up", {"description": description})
        )
        for row in page.rows:
            if (row["Description"], row["Billable"]) == (description, "Yes"):
                return row["Code"]
        return None

    async def lookup(self, order: Order) -> RequestStatus | None:
        page = await self._request_page(order)
        return _status_of(page) if page else None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        async def fill_in() -> Page:
            page = await self._search(order, "Member search", {"Member ID": order.member_id})
            page = await self.browser.press(page, "Start request", {})
            for _ in range(MAX_PAGES):
                if "Case number" in page.facts:
                    return page
                if form := page.form(FORWARD):
                    values = {label: _typed(await get_value(self.meaning_of(label))) for label in form.names}
                    page = await self.browser.press(page, FORWARD, values)
                elif page.form("Submit"):
                    page = await self.browser.press(page, "Submit", {})
                else:  # It was only saved.
                    page = await self.browser.open(page.link("submit"))
            raise Stop("portal", "The request form does not end.")

        return _status_of(await self.browser.step(fill_in, lambda: self._request_page(order)))

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        async def upload() -> Page:
            page = await self.browser.open(await self._find(order))
            return await self.browser.press(page, "Upload", {}, (filename, content))

        async def landed() -> Page | None:
            page = await self._request_page(order)
            return page if page and any(row["File"] == filename for row in page.rows) else None

        await self.browser.step(upload, landed)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        page: Page = await self.browser.step(
            lambda: self._search(member, "Member search", {"Member ID": member.member_id})
        )
        for row in page.rows:
            start, *end = map(_iso, re.findall(r"[0-9/]{10}", row["Coverage"]))
            other = re.search(r"payer ID (\w+)", row["Status"])
            return coverage_result(
                row["Status"] == "Active", start, next(iter(end), None), other[1] if other else None
            )
        return None

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        query = {"Member ID": member.member_id, "Date of service": _typed(service_date)}
        page: Page = await self.browser.step(lambda: self._search(member, "Claim status", query))
        facts = page.facts
        if not facts:
            return None
        lines = [row["Line status"].lower() for row in page.rows]
        dollars = float(re.sub("[$,]", "", facts["Amount paid"]))
        return claim_result(facts["Claim number"], facts["Status"].lower(), lines, dollars)

    def meaning_of(self, label: str) -> str:
        """Returns the name of the field or the question that a label stands for."""
        for name, pattern in MEANINGS.items():
            if re.search(pattern, label, re.IGNORECASE):
                return name
        raise Stop("portal", f"The portal asks for '{label}', which this agent can't answer.")

    async def _request_page(self, order: Order) -> Page | None:
        async def look() -> Page | None:
            url = await self._find(order)
            return await self.browser.open(url) if url else None

        return await self.browser.step(look)  # type: ignore[no-any-return]

    async def _find(self, order: Order) -> httpx.URL | None:
        page = await self._search(order, "Request status", {"Member ID": order.member_id})
        for row in page.rows:
            if covers(order, row["Service"], *map(_iso, re.findall(r"[0-9/]{10}", row["Dates requested"]))):
                return page.link(row["Case number"])
        return None

    async def _search(self, member: MemberQuery, menu_item: str, by_label: dict[str, str]) -> Page:
        if self._home is None:
            payers = await self.browser.open(self.browser.access["url"] + "/")
            self._home = await self.browser.open(payers.link("", near=f"Payer ID {member.payer_id}"))
        page = await self.browser.open(self._home.link(menu_item))
        return await self.browser.press(page, "Search|Check", by_label)


def _status_of(page: Page) -> RequestStatus:
    facts = page.facts
    if "Decision" not in facts:
        raise Stop("portal", f"'{page.heading}' is not a request's page.")
    result: dict[str, object] = {
        "decision": facts["Decision"].lower(),
        "reference": facts.get("Authorization number", facts["Case number"]),
    }
    if "Units granted" in facts:
        result["units"] = int(facts["Units granted"])
        result["start"] = _iso(facts["Valid from"])
        result["end"] = _iso(facts["Valid through"])
    return RequestStatus(facts["Case number"], result, "Documents wanted" in facts, facts.get("Reason", ""))


def _typed(value: str | float) -> str:
    """Returns a value as it is typed into a form, where a date is MM/DD/YYYY."""
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", str(value))
    return f"{date.fromisoformat(str(value)):%m/%d/%Y}" if is_date else str(value)


def _iso(day: str) -> str:
    return f"{day[6:]}-{day[:2]}-{day[3:5]}"
