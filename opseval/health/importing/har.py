"""Reads a HAR recording. Its values are real, so it keeps them only to recognize their formats and places."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

from opseval.core.base64_text import decode
from opseval.core.errors import UsageError, choose
from opseval.core.http import parse_json, parse_parameters
from opseval.health.importing.shapes import SeenApi, SeenRoute, Shape
from opseval.patterns.bodies import FORM, MULTIPART

Json = Mapping[str, Any]
KEY_NAME = re.compile(r"(?i)(?:key|token|secret)$")
PLAIN_STEP = re.compile(
    r"[a-z]+(?:[-_.]?[A-Z]?[a-z]+)*|[A-Z][a-z]+(?:[A-Z][a-z]+)*|v[0-9]{1,2}(?:\.[0-9])?|27[0-8]|x12|oauth2"
)
# What follows one of these in a path names a person or a secret, even if it looks like a word.
OWNERS = re.compile(r"(?i)(?:member|patient|subscriber|user|people|person|account|key|token|name|session)s?$")
ROOT_STEP = re.compile(r"|api|v[0-9.]+")
KINDS = ("type", "object", "kind", "status", "state", "field", "param")
ACTIONS = ("search", "find", "lookup", "eligibility", "coverage")
PART_HEAD = re.compile(r'(?i)content-disposition: form-data; name="([^"]*)"(; filename=)?')


@dataclass(frozen=True)
class _Entry:
    """One recorded request, with its reply."""

    method: str
    origin: str
    steps: tuple[str, ...]
    ends_in_slash: bool
    parts: dict[str, Any]  # by `query`, `headers`, and the kind of its body
    status: int
    reply_headers: dict[str, str]
    reply: Any

    @property
    def is_for_a_token(self) -> bool:
        fields = (self.parts.get(kind) for kind in ("form", "body", "query"))
        return any(isinstance(each, dict) and "grant_type" in each for each in fields)

    @property
    def is_api_call(self) -> bool:
        """Whether it is JSON or has no reply's body, and is not FHIR, which needs no file."""
        content_type = self.reply_headers.get("content-type", "")
        is_fhir = "fhir" in content_type or (isinstance(self.reply, dict) and "resourceType" in self.reply)
        is_json = self.reply is not None or "json" in content_type or self.status in (202, 204)
        return is_json and not is_fhir and self.method in ("GET", "POST", "PUT", "PATCH", "DELETE")


def read_har(document: Json, host: str | None) -> SeenApi:
    """Returns what a recording shows of one host's API: by default, the host with the most calls."""
    entries = [each for each in map(_entry, document["log"]["entries"]) if each.is_api_call]
    counts = Counter(urlsplit(each.origin).netloc for each in entries if not each.is_for_a_token)
    if not counts:
        raise UsageError("the recording has no call to a JSON API; record with the replies' content")
    chosen = choose("host", host, counts) if host else counts.most_common(1)[0][0]
    own = [each for each in entries if urlsplit(each.origin).netloc == chosen and not each.is_for_a_token]
    api = SeenApi(base_url=own[0].origin, login=_login(entries, own))
    if others := [each for each in counts if each != chosen]:
        api.remarks.append(f"Calls to {', '.join(others)} are left out. To draft one of those, give --host.")
    recorded = {text.casefold() for each in entries for text in _texts_in([each.parts, each.reply])}
    own = [replace(each, reply=_without_keys(each.reply, recorded)) for each in own]
    routes: dict[tuple[str, str], SeenRoute] = {}
    for entry in own:
        if entry.status >= 400 and entry.reply is not None:
            api.errors.setdefault(entry.status, Shape()).add(entry.reply)
        path, step_values = _template(entry, recorded)
        if 0 < entry.status < 400:
            route = routes.setdefault(
                (entry.method, path), SeenRoute(entry.method, path, status=entry.status)
            )
            _add(entry, route, step_values)
    api.routes = list(routes.values())
    return api


def _add(entry: _Entry, route: SeenRoute, step_values: Mapping[str, str]) -> None:
    for kind, data in entry.parts.items():
        route.request.setdefault(kind, Shape()).add(data)
    route.reply.setdefault("headers", Shape()).add(entry.reply_headers)
    if entry.reply is not None:
        route.reply.setdefault("body", Shape()).add(entry.reply)
    for name, value in step_values.items():
        route.step_values.setdefault(name, []).append(value)


def _template(entry: _Entry, recorded: set[str]) -> tuple[str, dict[str, str]]:
    """Returns a path with a name in the place of each step that is a value, and those values by name."""
    steps: list[str] = []
    values = {}
    for before, step in zip(("", *entry.steps), entry.steps, strict=False):
        is_owned = OWNERS.search(before) and step.lower() not in ACTIONS
        # A word that is also a recorded value is one, unless the path starts with it.
        is_recorded = step.casefold() in recorded and not ROOT_STEP.fullmatch(before)
        if PLAIN_STEP.fullmatch(step) and len(step) <= 40 and not (is_owned or is_recorded):
            steps.append(step)
        else:
            name = (
                f"{steps[-1].removesuffix('s')}_id" if steps and "{" not in steps[-1] else f"id{len(steps)}"
            )
            steps.append(f"{{{name}}}")
            values[name] = step
    return "/" + "/".join(steps) + ("/" if entry.ends_in_slash and steps else ""), values


def _login(entries: list[_Entry], own: list[_Entry]) -> dict[str, Any]:
    headers = {name: each for entry in own for name, each in entry.parts["headers"].items()}
    scheme, space, _ = headers.get("authorization", "").partition(" ")
    token_requests = [each for each in entries if each.is_for_a_token]
    if scheme.lower() == "bearer" and token_requests:
        request = min(token_requests, key=lambda each: each.origin != own[0].origin)
        return {
            "oauth": "/"
            + "/".join(each if PLAIN_STEP.fullmatch(each) else "tenant" for each in request.steps)
        }
    if scheme.lower() == "basic":
        return {"basic": True}
    if scheme:
        is_scheme = space and scheme.lower() in ("bearer", "key", "token", "apikey", "api-key")
        return {"header": "Authorization"} | ({"prefix": scheme} if is_scheme else {})
    for kind, names in (
        ("header", headers),
        ("query", [name for each in own for name in each.parts["query"]]),
    ):
        for name in filter(KEY_NAME.search, names):
            if not re.search(r"(?i)idempot|csrf|xsrf|page|next", name):
                return {kind: name}
    return {}


def _entry(entry: Json) -> _Entry:
    request = entry["request"]
    response = entry.get("response", {})
    url = urlsplit(request["url"])
    parts = {"query": dict(parse_parameters(url.query)), "headers": _headers(request)}
    content = response.get("content", {})
    text = content.get("text") or ""
    reply = None
    with suppress(ValueError):
        reply = parse_json(
            decode(text) if content.get("encoding") == "base64" else text.encode(errors="replace")
        )
    return _Entry(
        request["method"].upper(),
        f"{url.scheme}://{url.netloc.rpartition('@')[2]}",
        tuple(unquote(each) for each in url.path.split("/") if each),
        url.path.endswith("/"),
        parts | _body(request.get("postData") or {}),
        int(response.get("status") or 0),
        {"content-type": content.get("mimeType") or ""} | _headers(response),
        reply if isinstance(reply, dict | list) else None,
    )


def _headers(message: Json) -> dict[str, str]:
    return {each["name"].lower(): str(each["value"]) for each in message.get("headers", ())}


def _body(posted: Json) -> dict[str, Any]:
    media_type = posted.get("mimeType") or ""
    text = posted.get("text") or ""
    fields = {each["name"]: each.get("value", "") for each in posted.get("params") or ()}
    if MULTIPART in media_type:
        files = [each["name"] for each in posted.get("params") or () if "fileName" in each]
        heads = PART_HEAD.findall(text)
        fields = {name: "" for name, _ in heads} | fields
        return {
            "multipart": fields | dict.fromkeys((*files, *(name for name, is_file in heads if is_file)), b"")
        }
    with suppress(ValueError):  # whatever type it claims, as with curl -d
        return {"body": parse_json(text.encode(errors="replace"))}
    return {"form": fields or dict(parse_parameters(text))} if FORM in media_type else {}


def _texts_in(data: Any) -> Iterator[str]:
    """Yields each text in some JSON. A `type` names a kind of thing, as a path or a key may, and nobody."""
    if isinstance(data, dict):
        yield from _texts_in([each for key, each in data.items() if key not in KINDS])
    elif isinstance(data, list):
        for each in data:
            yield from _texts_in(each)
    elif isinstance(data, str):
        yield data


def _without_keys(data: Any, recorded: set[str]) -> Any:
    """Returns JSON without the keys that are also recorded values, as where it lists people by name."""
    if isinstance(data, dict):
        kept = (key for key in data if key.casefold() not in recorded)
        return {key: _without_keys(data[key], recorded) for key in kept}
    return [_without_keys(each, recorded) for each in data] if isinstance(data, list) else data
