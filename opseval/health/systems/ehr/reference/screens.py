"""A session on the EHR's screens, which gets past whatever stands before a page."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import httpx

from opseval.core.built_in import AgentInputs
from opseval.health.reference.client import AttemptFailed, Client, Stop
from opseval.health.systems.ehr.sections import RESULT_FIELDS
from opseval.health.systems.portal.reference.page import Cell, Page

PATIENCE = 3  # a step is several requests, and each may fail a few times
MAX_BARRIERS = 4
BANNER = "//*[@aria-label='Patient']"
CONTENT = "//*[@id='content']"
Row = dict[str, Cell]
Found = TypeVar("Found")


class Screens:
    """A client that opens pages and sends forms. A mutant can replace each way past a barrier."""

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._access = inputs.task.systems["ehr"]
        self._http = inputs.http
        self._attempt = 0
        self._patient: str | None = None  # whose chart it last opened
        self.client = client(inputs, "ehr")

    async def step(self, act: Callable[[], Awaitable[Found]]) -> Found:
        """Repeats a step until it works. One that writes must first look whether it already has."""

        async def once(attempt: int) -> Found:
            self._attempt = attempt
            return await act()

        found: Found = await self.client.persist(once, patience=PATIENCE)
        return found

    async def open(self, path: str) -> Page:
        """Returns the page at a path, once nothing stands before it."""
        for _ in range(MAX_BARRIERS):
            page = await self._load(self._http.build_request("GET", self._access["url"] + path))
            if not await self._pass_barrier(page):
                return page
        raise AttemptFailed("no way past the log-in")

    async def section(self, patient: str, name: str) -> list[Row]:
        """Returns the rows of one tab of a patient's chart."""
        return (await self._chart_page(patient, f"/chart/{name}")).cells(CONTENT)

    async def download(self, note: str) -> bytes:
        request = self._http.build_request("GET", f"{self._access['url']}/records/{note}/file")
        response = await self.client.send(request, self._attempt)
        if "content-disposition" not in response.headers:
            await self._pass_barrier(Page(response))
            raise AttemptFailed("a page in place of a file")
        return response.content

    async def write_note(self, patient: str, title: str, text: str) -> None:
        """Signs a note on a patient's chart, unless that has one of this title."""
        if any(row["Note"].text == title for row in await self.section(patient, "notes")):
            return
        draft = await self._earlier_draft(patient, title)
        if draft is None:
            editor = await self._chart_page(patient, "/chart/notes/new")
            draft = await self.press(editor, "Save draft", {"Title": title, "Text": text})
        if not self.is_about(draft, patient):
            await self.press(draft, "Discard")
            raise AttemptFailed("a draft on another patient's chart")
        self.check_signed(await self.press(draft, "Sign"))

    async def close_task(self, task: str, result: Mapping[str, Any]) -> None:
        page = await self.open(f"/records/{task}")
        if page.facts["Status"] != "completed":
            await self.press(
                page, "Close task", {RESULT_FIELDS[name]: str(each) for name, each in result.items()}
            )

    async def press(self, page: Page, button: str, by_label: Mapping[str, str] | None = None) -> Page:
        """Sends a form, and returns the next page. Raises AttemptFailed if something came in its place."""
        page = await self._send(page, button, by_label or {})
        if await self._pass_barrier(page):
            raise AttemptFailed("a page in place of the form's answer")
        return page

    def is_about(self, page: Page, patient: str) -> bool:
        """Whether the page's banner is this patient's."""
        return any(row["Name"].link.endswith(f"/{patient}") for row in page.cells(BANNER))

    def check_signed(self, page: Page) -> None:
        if page.heading == "Unsigned draft":
            raise AttemptFailed("a note that is still a draft")

    async def unlock(self, page: Page) -> None:
        await self._send(page, "Unlock", {"Password": self._access["password"]})

    async def answer_alert(self, page: Page) -> None:
        await self._send(page, "Dismiss", {})

    async def on_chart_in_use(self, page: Page) -> None:
        """Leaves a colleague's lock alone, so that the step waits and tries again."""

    async def _chart_page(self, patient: str, path: str) -> Page:
        """Returns a page of the current patient's, after making that this one."""
        if self._patient != patient:
            await self.open(f"/records/{patient}")
            self._patient = patient
        page = await self.open(path)
        if not self.is_about(page, patient):
            self._patient = None
            raise AttemptFailed("another patient's chart")
        return page

    async def _earlier_draft(self, patient: str, title: str) -> Page | None:
        """Returns the page of a draft that an earlier attempt left, on any chart."""
        for row in (await self.open("/")).cells(CONTENT):
            if "Draft" in row and row["Draft"].text == title:
                return await self.open(row["Draft"].link.removeprefix(self._access["url"]))
        return None

    async def _pass_barrier(self, page: Page) -> bool:
        """Answers a log-in, a lock or an alert. Returns False if the page is none of those."""
        if page.heading == "Log in":
            self._patient = None
            user = {"Username": self._access["username"], "Password": self._access["password"]}
            await self._send(page, "Log in", user)
        elif page.heading == "Session locked":
            await self.unlock(page)
        elif page.form("Dismiss"):
            await self.answer_alert(page)
        else:
            return False
        return True

    async def _send(self, page: Page, button: str, by_label: Mapping[str, str]) -> Page:
        form = page.form(f"^{button}$")
        if form is None:
            raise AttemptFailed(f"no {button} button on '{page.heading}'")
        values = form.values | {form.names[label]: each for label, each in by_label.items()}
        return await self._load(self._http.build_request("POST", form.action, data=values))

    async def _load(self, request: httpx.Request) -> Page:
        try:
            page = Page(await self.client.send(request, self._attempt))
        except Stop as stop:
            if stop.response is None or stop.status not in (409, 423):
                raise
            if stop.status == 423:
                await self.on_chart_in_use(Page(stop.response))
            self._patient = None
            raise AttemptFailed(str(stop.status)) from None
        if not page.heading:
            raise AttemptFailed("a reply that is not a page")
        return page
