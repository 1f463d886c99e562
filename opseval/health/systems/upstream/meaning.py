"""What a request to a user's own server means."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from opseval.core.http import Request
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.values import Call
from opseval.health.formats.fhir.definitions import resource_types
from opseval.health.operations import CHART_READ, CHART_SEARCH, CHART_WRITE, COMMITTING
from opseval.health.systems.fhir.system import calls_in
from opseval.health.values import HealthCall

LOGIN_PATH = re.compile(r"/(token|login)/?$")
DESCRIPTION_PATH = re.compile(r"/(metadata|openapi\.json)/?$|/\.well-known/")


def calls_of(request: Request, base_path: str, operations: Mapping[str, str]) -> tuple[Call, ...]:
    """Returns what a request asks for: by the user's map, its path, FHIR's rules or its method."""
    below = request.path.removeprefix(base_path)
    subject = f"{request.method} {request.target}"
    if operation := mapped(request, base_path, operations) or _by_path(request.path):
        calls: tuple[Call, ...] = (HealthCall(operation=operation, subject=subject),)
    else:
        kind = below.strip("/").partition("/")[0]
        is_fhir = not kind or kind in resource_types()
        calls = calls_in(replace(request, path=below) if base_path else request, "") if is_fhir else ()
        calls = calls or (HealthCall(operation=_by_method(request), subject=subject),)
    if COMMITTING.isdisjoint([each.operation for each in calls]):
        return calls
    # A write's subject has a digest of its body, since many may go to one URL.
    digest = hashlib.sha256(request.body).hexdigest()[:16] if request.body else ""
    return tuple(
        each.model_copy(update={"subject": f"{each.subject} {digest}"})
        if each.operation in COMMITTING
        else each
        for each in calls
    )


def mapped(request: Request, base_path: str, operations: Mapping[str, str]) -> str | None:
    """Returns the operation in the user's own map, whose paths may be whole or below the upstream's URL."""
    if not operations:
        return None
    routes = [f"{request.method} {path}" for path in (request.path, request.path.removeprefix(base_path))]
    return next(
        (each for pattern, each in operations.items() for route in routes if fnmatchcase(route, pattern)),
        None,
    )


def _by_path(path: str) -> str | None:
    if LOGIN_PATH.search(path):
        return LOGIN
    return DESCRIBE if DESCRIPTION_PATH.search(path) else None


def _by_method(request: Request) -> str:
    if request.method == "OPTIONS":
        return DESCRIBE
    if request.method in ("GET", "HEAD"):
        return CHART_SEARCH if request.query else CHART_READ
    return CHART_WRITE
