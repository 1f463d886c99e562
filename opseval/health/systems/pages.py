"""What the systems with web pages share: their templates, and the session in a cookie."""

from functools import cache
from urllib.parse import urlsplit

import jinja2
from starlette.requests import cookie_parser

from opseval.core.http import Request

PAGE_HEADERS = {"content-type": "text/html; charset=utf-8", "cache-control": "no-store"}


@cache
def templates_of(package: str) -> jinja2.Environment:
    """Returns the templates in a package's folder `templates`. They escape every value."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def cookie_in(request: Request, name: str) -> str | None:
    return cookie_parser(request.headers.get("cookie", "")).get(name)


def session_cookie(name: str, token: str, url: str) -> dict[str, str]:
    """Returns the header that sets a cookie for one system's URL alone, and that no other site can use."""
    return {"set-cookie": f"{name}={token}; Path={urlsplit(url).path or '/'}; HttpOnly; SameSite=Lax"}
