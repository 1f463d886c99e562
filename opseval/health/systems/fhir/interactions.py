"""Which RESTful interaction a request, or an entry of a Bundle, asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import unquote, urlencode

from opseval.core.errors import suggestion
from opseval.core.http import Parameters, parse_parameters
from opseval.core.values import Call
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.validation import is_id
from opseval.health.operations import CHART_READ, CHART_SEARCH, CHART_WRITE
from opseval.health.values import HealthCall

MAX_PARAMETERS = 100
MAX_ENTRY_URL_CHARACTERS = 2048
ENTRY_HEADERS = {"ifMatch": "if-match", "ifNoneMatch": "if-none-match", "ifNoneExist": "if-none-exist"}

Kind = Literal["read", "vread", "history", "search", "create", "update", "delete"]

# By the shape of the path after the type, where * is an id.
ROUTES: dict[tuple[str, ...], dict[str, Kind]] = {
    (): {"GET": "search", "POST": "create", "PUT": "update", "DELETE": "delete"},
    ("_search",): {"GET": "search", "POST": "search"},
    ("*",): {"GET": "read", "PUT": "update", "DELETE": "delete"},
    ("*", "_history"): {"GET": "history"},
    ("*", "_history", "*"): {"GET": "vread"},
}
# Each kind's operation, and its letter in a SMART scope.
MEANINGS: dict[Kind, tuple[str, str]] = {
    "read": (CHART_READ, "r"),
    "vread": (CHART_READ, "r"),
    "history": (CHART_READ, "r"),
    "search": (CHART_SEARCH, "s"),
    "create": (CHART_WRITE, "c"),
    "update": (CHART_WRITE, "u"),
    "delete": (CHART_WRITE, "d"),
}


@dataclass(frozen=True)
class Interaction:
    """One RESTful interaction, such as a read or a search, with all that it was given."""

    kind: Kind
    resource_type: str
    id: str | None
    version: str | None
    parameters: Parameters
    headers: Mapping[str, str]
    body: Any = None

    @property
    def reference(self) -> str:
        return f"{self.resource_type}/{self.id}"

    @property
    def writes(self) -> bool:
        return MEANINGS[self.kind][0] == CHART_WRITE

    @property
    def call(self) -> Call:
        subject = f"{self.kind} {self.reference if self.id else self.resource_type}"
        if self.parameters:
            subject += f"?{urlencode(self.parameters)}"
        return HealthCall(
            operation=MEANINGS[self.kind][0],
            subject=subject,
            resource_type=self.resource_type,
            reference=self.reference if self.id else None,
        )


def route(
    method: str, path: str, query: str, headers: Mapping[str, str], *, in_bundle: bool = False
) -> Interaction:
    """Returns the interaction that a method and a path ask for. Raises a FhirError if there is none."""
    resource_type, *steps = path.strip("/").split("/")
    if resource_type not in definitions.resource_types():
        hint = (
            "see /metadata" if in_bundle else suggestion(resource_type, sorted(definitions.resource_types()))
        )
        raise refusal(404, "not-supported", f"{resource_type[:80]!r} is not a resource type; {hint}")
    methods = ROUTES.get(tuple("*" if is_id(step) else step for step in steps))
    if methods is None:
        raise refusal(
            404, "not-supported", f"There is nothing at {path[:200]!r}; see /metadata for what there is."
        )
    kind = methods.get("GET" if method == "HEAD" else method)
    if kind is None:
        raise refusal(405, "not-supported", f"{method} is not supported here; use {' or '.join(methods)}.")
    if query.count("&") >= MAX_PARAMETERS:
        raise refusal(400, "too-costly", f"A request may have at most {MAX_PARAMETERS} parameters.")
    resource_id, version, *_ = [*filter(is_id, steps), None, None]
    return Interaction(kind, resource_type, resource_id, version, parse_parameters(query), headers)


def route_entry(entry: Any, base_url: str) -> Interaction:
    """Returns the interaction that an entry of a batch or a transaction asks for."""
    request: Json = entry.get("request") if isinstance(entry, dict) else None  # type: ignore[assignment]
    if not isinstance(request, dict) or not all(
        isinstance(request.get(key), str) for key in ("method", "url")
    ):
        raise refusal(400, "required", "Each entry needs a request with a method and a url.")
    if len(request["url"]) > MAX_ENTRY_URL_CHARACTERS:
        raise refusal(
            400, "too-long", f"An entry's url may have at most {MAX_ENTRY_URL_CHARACTERS} characters."
        )
    path, _, query = request["url"].removeprefix(base_url).partition("?")
    headers = {header: str(request[key]) for key, header in ENTRY_HEADERS.items() if key in request}
    return replace(
        route(request["method"], unquote(path), query, headers, in_bundle=True), body=entry.get("resource")
    )
