"""Which RESTful interaction a request, or an entry of a Bundle, asks for."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import unquote, urlencode

from opseval.core.errors import suggestion
from opseval.core.http import Parameters, parse_parameters
from opseval.core.values import EVERY_TYPE, Call
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import FhirError, refusal
from opseval.health.formats.fhir.patches import patch_in_entry
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.validation import is_id
from opseval.health.operations import CHART_READ, CHART_SEARCH, CHART_WRITE
from opseval.health.values import HealthCall

MAX_PARAMETERS = 100
MAX_ENTRY_URL_CHARACTERS = 2048
ENTRY_HEADERS = {
    "ifMatch": "if-match",
    "ifNoneMatch": "if-none-match",
    "ifNoneExist": "if-none-exist",
    "ifModifiedSince": "if-modified-since",
}

Kind = Literal[
    "read", "vread", "history", "search", "everything", "validate", "create", "update", "patch", "delete"
]

# By the shape of the path after the type, where * is an id.
ROUTES: dict[tuple[str, ...], dict[str, Kind]] = {
    (): {"GET": "search", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"},
    ("_search",): {"GET": "search", "POST": "search"},
    ("*",): {"GET": "read", "PUT": "update", "PATCH": "patch", "DELETE": "delete"},
    ("*", "_history"): {"GET": "history"},
    ("*", "_history", "*"): {"GET": "vread"},
    ("$validate",): {"POST": "validate"},
    ("*", "$validate"): {"POST": "validate"},
}
PATIENT_ROUTES: dict[tuple[str, ...], dict[str, Kind]] = ROUTES | {
    ("$everything",): {"GET": "everything", "POST": "everything"},
    ("*", "$everything"): {"GET": "everything", "POST": "everything"},
}
# Each kind's operation, and its letter in a SMART scope, if it needs one.
MEANINGS: dict[Kind, tuple[str, str]] = {
    "read": (CHART_READ, "r"),
    "vread": (CHART_READ, "r"),
    "history": (CHART_READ, "r"),
    "search": (CHART_SEARCH, "s"),
    "everything": (CHART_SEARCH, "r"),
    "validate": (CHART_READ, ""),
    "create": (CHART_WRITE, "c"),
    "update": (CHART_WRITE, "u"),
    "patch": (CHART_WRITE, "u"),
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
    def condition(self) -> Parameters | None:
        """The search by which a conditional write finds its resource."""
        if self.kind != "create":
            return self.parameters if self.writes and not self.id else None
        return none_exist_in(self.headers)

    @property
    def search_path(self) -> str:
        """The path of its pages."""
        if self.kind != "everything":
            return self.resource_type
        return f"{self.reference if self.id else self.resource_type}/$everything"

    @property
    def types_asked_for(self) -> list[str]:
        """The types that `_type` limits it to."""
        lists = (text.split(",") for name, text in self.parameters if name == "_type")
        return list(dict.fromkeys(each.strip() for some in lists for each in some if each.strip()))

    @property
    def calls(self) -> tuple[Call, ...]:
        """What it asks for. `$everything` is a search of each type that it covers."""
        subject = f"{self.kind} {self.reference if self.id else self.resource_type}"
        if self.parameters:
            subject += f"?{urlencode(self.parameters)}"
        operation = MEANINGS[self.kind][0]
        if self.kind == "everything":
            known = [each for each in self.types_asked_for if each in definitions.resource_types()]
            types = known or [EVERY_TYPE]
            return tuple(
                HealthCall(operation=operation, subject=subject, resource_type=each) for each in types
            )
        reference = self.reference if self.id else None
        return (
            HealthCall(
                operation=operation, subject=subject, resource_type=self.resource_type, reference=reference
            ),
        )

    def with_body(self, body: Any) -> "Interaction":
        """Returns it with a body. The Parameters of `$everything` count as its query."""
        given = body.get("parameter") if isinstance(body, dict) and self.kind == "everything" else None
        pairs = [
            (str(each.get("name")), str(value))
            for each in (given[:MAX_PARAMETERS] if isinstance(given, list) else ())
            if isinstance(each, dict)
            for key, value in each.items()
            if key.startswith("value")
        ]
        return replace(self, body=body, parameters=[*self.parameters, *pairs])


def none_exist_in(headers: Mapping[str, str]) -> Parameters | None:
    """Returns the search in If-None-Exist, if there is one."""
    header = headers.get("if-none-exist")
    # Some clients put the type, or a whole URL, before it.
    return parse_parameters(re.sub(r"^[^?=]*\?", "", header)) if header else None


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
    routes = PATIENT_ROUTES if resource_type == "Patient" else ROUTES
    methods = routes.get(tuple("*" if is_id(step) else step for step in steps))
    if methods is None:
        raise refusal(
            404, "not-supported", f"There is nothing at {path[:200]!r}; see /metadata for what there is."
        )
    kind = methods.get("GET" if method == "HEAD" else method)
    if kind is None:
        raise not_allowed(method, methods)
    if query.count("&") >= MAX_PARAMETERS:
        raise refusal(400, "too-costly", f"A request may have at most {MAX_PARAMETERS} parameters.")
    resource_id, version, *_ = [*filter(is_id, steps), None, None]
    return Interaction(kind, resource_type, resource_id, version, parse_parameters(query), headers)


def not_allowed(method: str, allowed: Collection[str]) -> FhirError:
    error = refusal(405, "not-supported", f"{method} is not supported here; use {' or '.join(allowed)}.")
    return error.with_header("allow", ", ".join([*allowed, "HEAD"] if "GET" in allowed else allowed))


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
    interaction = route(request["method"], unquote(path), query, headers, in_bundle=True)
    body = entry.get("resource")
    return interaction.with_body(patch_in_entry(body) if interaction.kind == "patch" else body)
