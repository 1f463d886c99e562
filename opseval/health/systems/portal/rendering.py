"""What every page shares: templates, redirects, the session and CSRF guards, and form fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import fastapi
import jinja2
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from opseval.core.errors import OpsevalError
from opseval.health.systems.pages import templates_of
from opseval.health.systems.portal.account import SIGNED_IN, AnyContext, PortalContext
from opseval.health.world.intake import Refusal

DATE_FORMAT = "MM/DD/YYYY"
MAX_FIELDS = 100
NOT_STORED = {"cache-control": "no-store"}  # so that Back shows what is saved now


@dataclass(frozen=True)
class Field:
    """One input of a form."""

    name: str
    label: str
    hint: str | None = None
    options: tuple[str, ...] = ()
    type: str = "text"
    alias: str | None = None  # its id and name on the page, where that is not `name`

    @property
    def id(self) -> str:
        return self.alias or self.name


class SignedOut(OpsevalError):
    """The page needs a session that the request doesn't have."""


class FormExpired(OpsevalError):
    """A posted form lacks the CSRF token of the session, as one from before a new sign-in does."""

    def __init__(self, form: FormData) -> None:
        super().__init__("This form has expired, or its security token is missing. Nothing was changed.")
        self.form = form


def page(
    context: PortalContext,
    template: str,
    *,
    problems: Mapping[str, str] | None = None,
    status: int | None = None,
    **variables: Any,
) -> HTMLResponse:
    """Returns a rendered template. With problems, its status is 422 unless another is given."""
    html = (
        _templates()
        .get_template(f"{template}.html")
        .render(
            base=context.account.url,
            user=context.account.username if context.has_scope(SIGNED_IN) else None,
            csrf=context.account.csrf_token(context.login) if context.login else "",
            form_page=_form_address(context),
            problems=problems or {},
            **variables,
        )
    )
    return HTMLResponse(html, status or (422 if problems else 200), NOT_STORED)


def _form_address(context: PortalContext) -> str | None:
    """Returns the whole path of the page whose form was posted, if one was."""
    if context.form_page is None:
        return None
    return urlsplit(context.account.url).path + quote(context.form_page)


def redirect(context: PortalContext, path: str) -> RedirectResponse:
    return RedirectResponse(context.account.url + path, 303, NOT_STORED)


async def read_form(context: PortalContext, request: fastapi.Request) -> FormData:
    """Returns the posted form, once its session and its CSRF token are checked."""
    if context.login is None:
        raise SignedOut
    form = await request.form(max_fields=MAX_FIELDS, max_files=1)
    if form.get("csrf") != context.account.csrf_token(context.login):
        raise FormExpired(form)
    return form


def texts(form: FormData) -> dict[str, str]:
    """Returns the form's text fields, stripped."""
    return {name: value.strip() for name, value in form.items() if isinstance(value, str)}


def read_date(text: str, field: str) -> date:
    try:
        return datetime.strptime(f"{text.strip()} +0000", "%m/%d/%Y %z").date()
    except ValueError:
        raise Refusal({field: f"Enter a date as {DATE_FORMAT}."}) from None


async def _signed_in(context: AnyContext) -> PortalContext:
    if not context.has_scope(SIGNED_IN):
        raise SignedOut
    return context


SignedIn = Annotated[PortalContext, fastapi.Depends(_signed_in)]


@cache
def _templates() -> jinja2.Environment:
    environment = templates_of("opseval.health.systems.portal")
    environment.filters["us_date"] = lambda day: f"{day:%m/%d/%Y}" if day else ""
    environment.filters["dollars"] = lambda cents: f"{cents / 100:,.2f}"
    return environment
