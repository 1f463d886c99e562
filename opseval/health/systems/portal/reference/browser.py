"""A signed-in session on the portal's pages."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import httpx
import pyotp

from opseval.core.built_in import AgentInputs
from opseval.health.reference.client import AttemptFailed, Client, Landed
from opseval.health.systems.portal.reference.page import Page

# A step is several requests, and each may fail a few times.
PATIENCE = 3
MAX_SIGN_INS = 4
RELOADS = 2
COMMITS = "Submit|Upload|Sign in|Verify"  # buttons that are not safe to press twice


class Browser:
    """A client that opens the portal's pages and sends its forms, and signs in when it must."""

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self.access = inputs.task.systems["portal"]
        self.client = client(inputs, "portal")
        self._http = inputs.http
        self._attempt = 0

    async def step(self, act: Callable[[], Awaitable[Any]], landed: Landed | None = None) -> Any:
        """Repeats a step of several requests until it works, and returns its result.

        Any failure leaves a write in doubt, since it may come after a redirect.
        """

        async def once(attempt: int) -> Any:
            self._attempt = attempt
            try:
                return await act()
            except AttemptFailed as failure:
                failure.in_doubt = True
                raise

        return await self.client.persist(once, landed, PATIENCE)

    async def open(self, url: httpx.URL | str | None) -> Page:
        """Returns the page at a URL, past whatever asks for a login on the way."""
        if url is None:
            raise AttemptFailed("a page without the link that it should have")
        for _ in range(MAX_SIGN_INS):
            page = await self._load(self._http.build_request("GET", url))
            if not self.asks_for_login(page):
                return page
            if "Sign in" in page.heading:
                page = await self.press(
                    page,
                    "Sign in",
                    {"username": self.access["username"], "password": self.access["password"]},
                    expects_login=True,
                )
                await self.give_code(page)
            else:
                await self.reverify(page)
        raise AttemptFailed("no way past the sign-in")

    def asks_for_login(self, page: Page) -> bool:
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
        expects_login: bool = False,
    ) -> Page:
        """Sends a form, and returns the next page. A key of `by_label` is any part of a field's label."""
        form = page.form(button)
        if form is None:
            raise AttemptFailed(f"no {button} button on '{page.heading}'")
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
        if self.asks_for_login(page) and not expects_login:
            raise AttemptFailed("the session has ended")
        return await self.past_notice(page)

    async def past_notice(self, page: Page) -> Page:
        return await self.press(page, "Acknowledge", {}) if page.form("Acknowledge") else page

    async def _load(self, request: httpx.Request, *, repeatable: bool = True) -> Page:
        """Returns the page for a request. One that is safe to repeat is tried again before the step fails."""
        if repeatable:
            for attempt in range(self._attempt, self._attempt + RELOADS):
                try:
                    return await self._load_once(request)
                except AttemptFailed as failure:
                    await self.client.wait(self.client.back_off_seconds(attempt, failure))
        return await self._load_once(request)

    async def _load_once(self, request: httpx.Request) -> Page:
        page = Page(await self.client.send(request, self._attempt))
        if not page.heading:
            raise AttemptFailed("a reply that is not a page")
        return page
