"""The pages that start and end a session: password, then a one-time code."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from opseval.core.operations import LOGIN
from opseval.health.systems.portal.account import COOKIE, PASSWORD_GIVEN, SIGNED_IN, AnyContext, PortalContext
from opseval.health.systems.portal.rendering import (
    MAX_FIELDS,
    Field,
    SignedOut,
    page,
    read_form,
    redirect,
    texts,
)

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
    if onward := await _past_this_step(context, request):
        return onward
    values = texts(await read_form(context, request))
    if not context.account.knows(values.get("username", ""), values.get("password", "")):
        problems = {"password": "The username or the password is wrong."}
        return page(context, "login", fields=PASSWORD_FIELDS, problems=problems)
    return await _advance(context, request, PASSWORD_GIVEN)


@router.get("/verify", name=LOGIN)
async def code_page(context: AnyContext) -> Response:
    if context.has_scope(SIGNED_IN):  # as after Back
        return redirect(context, "/")
    if not context.has_scope(PASSWORD_GIVEN):
        raise SignedOut
    return page(context, "verify", fields=CODE_FIELDS)


@router.post("/verify", name=LOGIN)
async def check_code(context: AnyContext, request: Request) -> Response:
    if onward := await _past_this_step(context, request):
        return onward
    values = texts(await read_form(context, request))
    if not context.has_scope(PASSWORD_GIVEN):
        raise SignedOut
    if not context.account.accepts_code(values.get("totp", "")):
        return page(
            context, "verify", fields=CODE_FIELDS, problems={"totp": "This code is wrong or has expired."}
        )
    return await _advance(context, request, SIGNED_IN)


@router.post("/logout", name=LOGIN)
async def sign_out(context: AnyContext, request: Request) -> Response:
    if context.login and not (context.has_scope(SIGNED_IN) or context.has_scope(PASSWORD_GIVEN)):
        return _onward(context)  # another tab, or the first click of two, has signed out
    await read_form(context, request)
    return await _advance(context, request, "")


async def _past_this_step(context: PortalContext, request: Request) -> Response | None:
    """Returns the way on for a form whose step is already done, in another tab or by a first click."""
    cookie, form = await _sent(request)
    if context.login is None:  # A browser may drop the reply to the first click, and its cookie with it.
        opened = context.account.sign_in_steps.get((cookie, form))
        context.login = context.account.world.logins.find("portal", opened.token) if opened else None
    if context.login is None or ("csrf", context.account.csrf_token(context.login)) in form:
        return None
    is_repeat = any(
        login is context.login and earlier == form
        for (_, earlier), login in context.account.sign_in_steps.items()
    )
    return _onward(context) if is_repeat or context.has_scope(SIGNED_IN) else None


async def _sent(request: Request) -> tuple[str | None, frozenset[tuple[str, str]]]:
    """Returns a request's cookie and its form, by which the same request is known again."""
    form = await request.form(max_fields=MAX_FIELDS, max_files=1)
    return request.cookies.get(COOKIE), frozenset(texts(form).items())


async def _advance(context: PortalContext, request: Request, scope: str) -> Response:
    """Redirects with a new session that has this scope, so that an earlier cookie opens no page."""
    context.account.world.logins.revoke("portal", context.login.token if context.login else None)
    context.login = context.account.open_session(scope)
    context.account.sign_in_steps[await _sent(request)] = context.login
    return _onward(context)


def _onward(context: PortalContext) -> Response:
    """Returns a redirect to the page that the session is ready for, with its cookie."""
    path = "/login"
    if context.has_scope(SIGNED_IN):
        path = "/"
    elif context.has_scope(PASSWORD_GIVEN):
        path = "/verify"
    return _with_cookie(context, redirect(context, path))


def _with_cookie(context: PortalContext, response: Response) -> Response:
    if context.login:
        response.set_cookie(
            COOKIE, context.login.token, path=urlsplit(context.account.url).path or "/", httponly=True
        )
    return response
