"""The pages that start and end a session: password, then a one-time code."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from opseval.core.operations import LOGIN
from opseval.health.systems.portal.account import COOKIE, PASSWORD_GIVEN, SIGNED_IN, AnyVisit, Visit
from opseval.health.systems.portal.rendering import Field, SignedOut, page, read_form, redirect, texts

PASSWORD_FIELDS = (Field("username", "Username"), Field("password", "Password", type="password"))
CODE_FIELDS = (Field("totp", "Verification code", "The six digits from your authenticator app."),)

router = APIRouter(include_in_schema=False)


@router.get("/login", name=LOGIN)
async def password_page(visit: AnyVisit, expired: str = "") -> Response:
    return sign_in_page(visit, expired=bool(expired))


def sign_in_page(visit: Visit, *, expired: bool) -> Response:
    visit.login = visit.login or visit.account.open_session()
    return _with_cookie(visit, page(visit, "login", fields=PASSWORD_FIELDS, expired=expired))


@router.post("/login", name=LOGIN)
async def check_password(visit: AnyVisit, request: Request) -> Response:
    values = texts(await read_form(visit, request))
    if not visit.account.knows(values.get("username", ""), values.get("password", "")):
        problems = {"password": "The username or the password is wrong."}
        return page(visit, "login", fields=PASSWORD_FIELDS, problems=problems)
    return _advance(visit, PASSWORD_GIVEN, "/verify")


@router.get("/verify", name=LOGIN)
async def code_page(visit: AnyVisit) -> Response:
    if not visit.reached(PASSWORD_GIVEN):
        raise SignedOut
    return page(visit, "verify", fields=CODE_FIELDS)


@router.post("/verify", name=LOGIN)
async def check_code(visit: AnyVisit, request: Request) -> Response:
    values = texts(await read_form(visit, request))
    if not visit.reached(PASSWORD_GIVEN):
        raise SignedOut
    if not visit.account.accepts_code(values.get("totp", "")):
        return page(
            visit, "verify", fields=CODE_FIELDS, problems={"totp": "This code is wrong or has expired."}
        )
    return _advance(visit, SIGNED_IN, "/")


@router.post("/logout", name=LOGIN)
async def sign_out(visit: AnyVisit, request: Request) -> Response:
    await read_form(visit, request)
    return _advance(visit, "", "/login")


def _advance(visit: Visit, stage: str, path: str) -> Response:
    """Each stage has a new session, so that an earlier cookie is worth nothing."""
    visit.account.world.logins.revoke("portal", visit.login.token if visit.login else None)
    visit.login = visit.account.open_session(stage)
    return _with_cookie(visit, redirect(visit, path))


def _with_cookie(visit: Visit, response: Response) -> Response:
    if visit.login:
        response.set_cookie(
            COOKIE, visit.login.token, path=urlsplit(visit.account.url).path or "/", httponly=True
        )
    return response
