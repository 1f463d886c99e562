"""The agent's portal account in one trial, and one request's view of it."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

import fastapi

from opseval.core.logins import Login
from opseval.health.systems.portal.draft import Draft
from opseval.health.values import Determination
from opseval.health.world.intake import NotFound, Refusal
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld

USERNAME = "intake.agent"
IDLE_SECONDS = 15 * 60
COOKIE = "portal_session"
SIGNED_IN = "signed-in"
PASSWORD_GIVEN = "password-given"


class Account:
    """The agent's login to the portal, and its drafts."""

    def __init__(self, world: HealthWorld, url: str) -> None:
        self.world = world
        self.url = url
        self.username = world.accounts.of("portal").name or USERNAME
        self.password = world.accounts.secret("portal", "password")
        self.totp = world.accounts.totp("portal")
        self.payers = world.payers_on("portal")
        self.drafts: dict[str, Draft] = {}
        self.submitted: list[PayerCase] = []  # on the pages or through the API, oldest first
        # The session that each step of a sign-in opened, by the cookie and the form that were sent.
        self.sign_in_steps: dict[tuple[str | None, frozenset[tuple[str, str]]], Login] = {}
        self._csrf_tokens: dict[str, str] = {}

    def knows(self, username: str, password: str) -> bool:
        return (username.strip().lower(), password) == (self.username.lower(), self.password)

    def accepts_code(self, code: str) -> bool:
        """Whether a one-time code is right by the real clock, with one step of drift either way.

        A repeated code is accepted.
        """
        return self.totp.verify(code.replace(" ", "").zfill(6), valid_window=1)

    def open_session(self, *scopes: str) -> Login:
        """Returns a new session. Its scope says how far the sign-in has come, such as `PASSWORD_GIVEN`."""
        return self.world.logins.open("portal", IDLE_SECONDS, scopes)

    def csrf_token(self, login: Login) -> str:
        if login.token not in self._csrf_tokens:
            self._csrf_tokens[login.token] = self.world.secrets.issue("csrf:portal")
        return self._csrf_tokens[login.token]


@dataclass
class PortalContext:
    """One request's account and session, and what its reply shows, for the history."""

    account: Account
    login: Login | None
    determinations: list[Determination] = field(default_factory=list)
    quirks_met: list[Quirk] = field(default_factory=list)
    refused: bool = False
    form_page: str | None = None  # the path of the page whose form this request posts

    def has(self, quirk: Quirk) -> bool:
        return quirk in self.account.world.quirks

    def meets(self, quirk: Quirk) -> bool:
        """Whether the portal has the quirk, noting that the reply shows it."""
        if self.has(quirk):
            self.quirks_met.append(quirk)
        return self.has(quirk)

    def confirm_member(self, payer: Payer, member_id: str, birth_date: date | None) -> None:
        """Raises a Refusal if the birth date is wrong, or is missing where the portal wants it."""
        if birth_date is None and self.meets(Quirk.EXTRA_FIELD):
            raise Refusal({"member_birth_date": "This request also needs the member's date of birth."})
        if birth_date and birth_date != payer.member(member_id).birth_date:
            raise Refusal({"member_birth_date": "This is not the date of birth that we have for the member."})

    def has_scope(self, scope: str) -> bool:
        if self.login is None:
            return False
        return scope == SIGNED_IN if self.login.is_standing else scope in self.login.scopes

    def payer(self, payer_id: str) -> Payer:
        if payer_id not in self.account.payers:
            raise NotFound({"payer_id": "No payer on this portal has this ID."})
        return self.account.payers[payer_id]

    def find_members(
        self, payer: Payer, member_id: str | None, last_name: str | None, birth_date: date | None
    ) -> list[Member]:
        """Returns the members that match, and notes each one's coverage, or that the ID is unknown."""
        found = payer.search_members(member_id, last_name, birth_date)
        unknown = [member_id] if member_id and not payer.search_members(member_id, None, None) else []
        self.determinations += map(payer.eligibility, [each.member_id for each in found] or unknown)
        return found

    def find_claims(self, payer: Payer, member_id: str, service_date: date) -> list[Claim]:
        claim, determination = payer.claim(member_id, service_date)
        self.determinations.append(determination)
        return [claim] if claim else []

    def note_decisions(self, *cases: PayerCase) -> None:
        """Notes that the reply gives these decisions."""
        self.determinations += [case.determination for case in cases]


def context_of(request: fastapi.Request) -> PortalContext:
    return request.scope["state"]["context"]  # type: ignore[no-any-return]


async def _context(request: fastapi.Request) -> PortalContext:
    return context_of(request)


AnyContext = Annotated[PortalContext, fastapi.Depends(_context)]
