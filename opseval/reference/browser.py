"""A signed-in session on the portal's pages."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import httpx
import pyotp

from opseval.reference.client import Client, Landed, Setback, Surroundings
from opseval.reference.page import Page

# A step is several requests, and each may fail a few times.
PATIENCE = 3
MAX_GATES = 4
TRIES_IN_PLACE = 2
COMMITS = "Submit|Upload|Sign in|Verify"  # buttons that are not safe to press twice


class Browser:
    def __init__(self, around: Surroundings, client: type[Client]) -> None:
        self.access = around.task.systems["portal"]
        self.client = client(around, "portal")
        self._http = around.http
        self._attempt = 0

    async def step(self, act: Callable[[], Awaitable[Any]], landed: Landed | None = None) -> Any:
        """Repeats the whole step. Any failure leaves a write in doubt, since it may come after a redirect."""

        async def once(attempt: int) -> Any:
            self._attempt = attempt
            try:
                return await act()
            except Setback as setback:
                setback.in_doubt = True
                raise

        return await self.client.persist(once, landed, PATIENCE)

    async def open(self, url: httpx.URL | str | None) -> Page:
        """The page at a URL, past whatever asks for a login on the way."""
        if url is None:
            raise Setback("a page without the link that it should have")
        for _ in range(MAX_GATES):
            page = await self._load(self._http.build_request("GET", url))
            if not self.is_gate(page):
                return page
            if "Sign in" in page.heading:
                page = await self.press(
                    page,
                    "Sign in",
                    {"username": self.access["username"], "password": self.access["password"]},
                    gated=True,
                )
                await self.give_code(page)
            else:
                await self.reverify(page)
        raise Setback("no way past the sign-in")

    def is_gate(self, page: Page) -> bool:
        return bool(re.search("Sign in|verification", page.heading))

    async def give_code(self, page: Page) -> Page:
        return await self.press(page, "Verify", {"code": pyotp.TOTP(self.access["totp_secret"]).now()})

    async def reverify(self, page: Page) -> None:
        await self.give_code(page)

    async def press(
        self,
        page: Page,
        button: str,
        by_label: Mapping[str, str],
        file: tuple[str, bytes] | None = None,
        *,
        gated: bool = False,
    ) -> Page:
        """Sends a form. A key of `by_label` is any part of a field's label."""
        form = page.form(button)
        if form is None:
            raise Setback(f"no {button} button on '{page.heading}'")
        values = form.values | {
            name: value
            for part, value in by_label.items()
            for label, name in form.names.items()
            if part.lower() in label.lower()
        }
        if form.method == "GET":
            request = self._http.build_request("GET", form.action.copy_with(params=values))
        else:
            files = {form.names["Document"]: file} if file else None
            request = self._http.build_request("POST", form.action, data=values, files=files)
        page = await self._load(request, repeatable=not re.search(COMMITS, button))
        if self.is_gate(page) and not gated:
            raise Setback("the session has ended")
        return await self.past_notice(page)

    async def past_notice(self, page: Page) -> Page:
        return await self.press(page, "Acknowledge", {}) if page.form("Acknowledge") else page

    async def _load(self, request: httpx.Request, *, repeatable: bool = True) -> Page:
        for attempt in range(self._attempt, self._attempt + TRIES_IN_PLACE * repeatable):
            try:
                return await self._load(request, repeatable=False)
            except Setback as setback:
                await self.client.wait(self.client.back_off_seconds(attempt, setback))
        page = Page(await self.client.send(request, self._attempt))
        if not page.heading:
            raise Setback("a reply that is not a page")
        return page
