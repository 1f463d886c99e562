"""The pages that start, unlock and end a session."""

from dataclasses import replace

from opseval.core.system import Handled
from opseval.health.systems.ehr.visit import COOKIE, PageReply, Session, Visit
from opseval.health.systems.pages import cookie_in, session_cookie

IDLE_SECONDS = 15 * 60
WRONG = "The username or the password is wrong."


def sign_in_page(visit: Visit, problem: str | None = None) -> PageReply:
    return replace(visit, session=None).page(
        "sign_in", "Log in", status=422 if problem else 200, problem=problem
    )


def lock_page(visit: Visit, problem: str | None = None) -> PageReply:
    return visit.page("unlock", "Session locked", status=422 if problem else 200, problem=problem)


def show(visit: Visit) -> Handled:
    return Handled(sign_in_page(visit))


def log_in(visit: Visit) -> Handled:
    form = visit.form
    account = visit.account
    if (form.get("username", "").lower(), form.get("password")) != (
        account.username.lower(),
        account.password,
    ):
        return Handled(sign_in_page(visit, WRONG))
    token = visit.world.logins.open("ehr", IDLE_SECONDS).token
    account.sessions[token] = Session()
    return Handled(visit.go_to("/").reply.with_headers(session_cookie(COOKIE, token, visit.url)))


def unlock(visit: Visit) -> Handled:
    if visit.session is None:
        return show(visit)
    if visit.form.get("password") != visit.account.password:
        return Handled(lock_page(visit, "The password is wrong."))
    visit.session.is_locked = False
    return visit.go_to("/")


def log_out(visit: Visit) -> Handled:
    visit.world.logins.revoke("ehr", cookie_in(visit.request, COOKIE))
    return visit.go_to("/login")
