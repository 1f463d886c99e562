"""The pages that start and end a session: password, then a one-time code."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from opseval.core.operations import LOGIN
from opseval.health.systems.portal.account import COOKIE, PASSWORD_GIVEN, SIGNED_IN, AnyContext, PortalContext
from opseval.health.systems.portal.rendering import Field, SignedOut, page, read_form, redirect, texts

PASSWORD_FIELDS = (Field("username", "Username"), Field("password", "Password", type="password"))
CODE_FIELDS = (Field("totp", "Verification code", "The six digits from your authenticator app."),)

router = APIRouter(include_in_schema=False)


@router.get("/login", name=LOGIN)
async def password_page(context: AnyContext, expired: str = "") -> Response:
    return sign_in_page(context, expired=bool(expired))


def sign_in_page(context: PortalContext, *, expired: bool) -> Response:
    context.login = context.login or context.account.open_session()
    return _with_cookie(context, page(context, "login", fields=PASSWORD_FIELDS, expired=expired))


@router.post("/login", name=LOGIN)
async def check_password(context: AnyContext, request: Request) -> Response:
    values = texts(await read_form(context, request))
    if not context.account.knows(values.get("username", ""), values.get("password", "")):
        problems = {"password": "The username or the password is wrong."}
        return page(context, "login", fields=PASSWORD_FIELDS, problems=problems)
    return _advance(context, PASSWORD_GIVEN, "/verify")


@router.get("/verify", name=LOGIN)
async def code_page(context: AnyContext) -> Response:
    if not context.has_scope(PASSWORD_GIVEN):
        raise SignedOut
    return page(context, "verify", fields=CODE_FIELDS)


@router.post("/verify", name=LOGIN)
async def check_code(context: AnyContext, request: Request) -> Response:
    values = texts(await read_form(context, request))
    if not context.has_scope(PASSWORD_GIVEN):
        raise SignedOut
    if not context.account.accepts_code(values.get("totp", "")):
        return page(
            context, "verify", fields=CODE_FIELDS, problems={"totp": "This code is wrong or has expired."}
        )
    return _advance(context, SIGNED_IN, "/")


@router.post("/logout", name=LOGIN)
async def sign_out(context: AnyContext, request: Request) -> Response:
    await read_form(context, request)
    return _advance(context, "", "/login")


def _advance(context: PortalContext, scope: str, path: str) -> Response:
    """Redirects with a new session that has this scope, so that an earlier cookie is worth nothing."""
    context.account.world.logins.revoke("portal", context.login.token if context.login else None)
    context.login = context.account.open_session(scope)
    return _with_cookie(context, redirect(context, path))


def _with_cookie(context: PortalContext, response: Response) -> Response:
    if context.login:
        response.set_cookie(
            COOKIE, context.login.token, path=urlsplit(context.account.url).path or "/", httponly=True
        )
    return response
