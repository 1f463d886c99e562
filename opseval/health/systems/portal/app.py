"""The portal's routes as one FastAPI app, which every trial shares, and how it refuses."""

import logging
from collections.abc import Mapping
from functools import cache
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from opseval.health.systems.portal import api, attachments, pages, sign_in, submission, wizard
from opseval.health.systems.portal.account import COOKIE, PASSWORD_GIVEN, PortalContext, context_of
from opseval.health.systems.portal.rendering import FormExpired, SignedOut, page, redirect
from opseval.health.world.intake import Duplicate, NotFound, NotRequired, Refusal

MAX_PROBLEMS = 30
# The wizard is last, since its paths take any name for a step.
ROUTERS = (api.router, sign_in.router, pages.router, attachments.router, submission.router, wizard.router)
ROUTES = [route for router in ROUTERS for route in router.routes if isinstance(route, APIRoute)]


@cache
def portal_app() -> FastAPI:
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # a bad form is the agent's news
    app = FastAPI(
        title="Crossway provider portal",
        version="1",
        description="Log in, then send the token as a bearer token. Payers and policies are invented.",
        openapi_url=None,
        redirect_slashes=False,
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    for router in ROUTERS:
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError, Refusal, FormExpired, SignedOut):
        app.add_exception_handler(kind, _explain)
    return app


def is_api(path: str) -> bool:
    return path.startswith(f"{api.PREFIX}/")


def refusal(
    context: PortalContext, path: str, status: int, message: str, fields: Mapping[str, str] | None = None
) -> Response:
    """Returns an error as JSON on the API's paths, and as a page on the others."""
    if not is_api(path):
        heading = HTTPStatus(status).phrase
        return page(context, "error", status=status, heading=heading, message=message, is_found=status != 404)
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"message": message, "fields": fields or {}}, status, headers)


async def _explain(request: Request, error: Exception) -> Response:
    """Returns the reply for an exception that a route raised."""
    context = context_of(request)
    path = request.scope["path"]
    if isinstance(error, HTTPException):
        return refusal(context, path, error.status_code, error.detail)
    if isinstance(error, FormExpired):
        return refusal(context, path, 403, str(error))
    if isinstance(error, RequestValidationError):
        fields = {
            _printable(".".join(map(str, each["loc"][1:])) or "body"): each["msg"]
            for each in error.errors()[:MAX_PROBLEMS]
        }
        return refusal(
            context, path, 422, "The request does not fit the schema. Send JSON as application/json.", fields
        )
    if isinstance(error, Refusal):
        if isinstance(error, NotRequired):
            context.determinations.append(error.determination)
        status = {NotFound: 404, Duplicate: 409}.get(type(error), 422)
        return refusal(context, path, status, str(error), error.problems)
    if context.has_scope(PASSWORD_GIVEN):
        context.refused = True
        return redirect(context, "/verify")
    context.refused = COOKIE in request.cookies  # A first visit is only shown the way in.
    return redirect(context, "/login?expired=1" if context.refused else "/login")


def _printable(text: str) -> str:
    return text[:100].encode(errors="replace").decode()
