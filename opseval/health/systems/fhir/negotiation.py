"""What a request's headers say about the form of its body and of its reply."""

from collections.abc import Collection
from typing import Any

from opseval.core.header_lists import Member, members
from opseval.core.http import Parameters, Request, parse_json, parse_parameters
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import MEDIA_TYPE

PLAIN_JSON = "application/json"
JSON_TYPES = (MEDIA_TYPE, PLAIN_JSON, "application/json+fhir")
OTHER_FORMATS = ("xml", "turtle", "ttl")  # FHIR's, which this server lacks
VERSIONS = ("4.0", "4.0.0", "4.0.1", "r4")
METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


def reply_type(request: Request, form: Parameters | None = None, *, is_binary: bool = False) -> str | None:
    """Returns the media type of a reply, or None for a Binary's own content. It may raise a 406.

    `form` is all the parameters of a request that has some of them in its body.
    """
    ranges = _ranges(request, form or parse_parameters(request.query))
    named = [each for each in ranges if "json" in each.name]
    wanted = [each for each in named if each.weight > 0 and _is_r4(each)]
    if wanted:
        best = max(wanted, key=lambda each: (each.weight, each.name == MEDIA_TYPE))
        return PLAIN_JSON if best.name == PLAIN_JSON else MEDIA_TYPE
    others = [each for each in ranges if each.weight > 0 and each not in named]
    if is_binary and (not ranges or any("fhir" not in each.name for each in others)):
        return None
    if any(each.name in ("*/*", "application/*") for each in others):
        return PLAIN_JSON if any(each.name == MEDIA_TYPE for each in named) else MEDIA_TYPE
    # A type that is no format of FHIR's, such as text/plain, is disregarded, as RFC 9110 allows.
    if named or any(
        each.weight <= 0 or each.name.endswith(OTHER_FORMATS) or "xml" in each.name for each in ranges
    ):
        raise refusal(406, "not-supported", f"This server speaks R4 in JSON only. Accept {MEDIA_TYPE}.")
    return MEDIA_TYPE


def json_body(request: Request, media_types: Collection[str] = JSON_TYPES) -> Any:
    """Returns a body's data. Raises a FhirError unless it is JSON of one of these types."""
    if request.media_type not in media_types:
        raise refusal(415, "not-supported", f"Send the body with Content-Type: {MEDIA_TYPE}.")
    content_type = members(request.headers["content-type"])[0]
    if not _is_r4(content_type):
        raise refusal(415, "not-supported", "This server takes only fhirVersion=4.0.")
    try:
        return parse_json(request.body)
    except ValueError as error:
        if content_type.parameters.get("charset", "utf-8") not in ("utf-8", "utf8"):
            raise refusal(415, "not-supported", "FHIR's JSON is always UTF-8. Send it so.") from None
        raise refusal(400, "structure", f"The body is not valid JSON: {error}.") from None


def check_is_as_it_seems(request: Request) -> None:
    """Refuses a write whose headers say that it is only a part, or is another method's."""
    if "content-range" in request.headers:
        raise refusal(400, "not-supported", "Content-Range is not supported. Send the whole resource.")
    for name in METHOD_OVERRIDES:
        if request.headers.get(name, request.method).upper() != request.method:
            raise refusal(400, "not-supported", f"The header {name} is not supported. Use the method itself.")


def _ranges(request: Request, parameters: Parameters) -> list[Member]:
    """Returns what the client accepts. `_format` goes before the header."""
    named = dict(parameters).get("_format")
    # In a query, an unescaped + has become a space.
    return members(named.replace("fhir ", "fhir+") if named else request.headers.get("accept", ""))


def _is_r4(media_type: Member) -> bool:
    return media_type.parameters.get("fhirversion", VERSIONS[0]) in VERSIONS
