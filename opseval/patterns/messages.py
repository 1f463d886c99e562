"""An HTTP request and an HTTP reply as patterns."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from opseval.core.http import Reply, Request, parse_parameters
from opseval.patterns.bodies import Body, body_of, data_as_fields, fields_as_data
from opseval.patterns.data import Object, Pattern, pattern_of
from opseval.patterns.reading import Reading
from opseval.patterns.text import Placeholder, as_text
from opseval.patterns.vocabulary import PatternError, Place, Vocabulary

BODY_KINDS = ("body", "form", "multipart")
# A pasted message has these, and they say how it travels, not what it means.
TRANSPORT_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "content-encoding")
CLIENTS_OWN_HEADERS = ("content-type", "accept", "accept-encoding", "user-agent")


class Message:
    """The headers and the body of a request or a reply."""

    ignored_headers: tuple[str, ...] = TRANSPORT_HEADERS

    def __init__(self, example: Mapping[str, Any], vocabulary: Vocabulary, at: Place) -> None:
        self.headers = Object(
            {
                name.lower(): pattern_of(as_text(each), vocabulary, (*at, "headers", name))
                for name, each in example.get("headers", {}).items()
                if name.lower() not in self.ignored_headers
            }
        )
        kinds = [each for each in BODY_KINDS if example.get(each) is not None]
        if len(kinds) > 1:
            raise PatternError((*at, kinds[1]), f"a message has one body; remove `{kinds[0]}` or this")
        self.body: Body | None = None
        for kind in kinds:
            self.body = body_of(kind, example[kind], vocabulary, (*at, kind))
        self.placeholders: list[Placeholder] = [
            *self.headers.placeholders,
            *(self.body.pattern.placeholders if self.body else ()),
        ]

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.placeholders}

    def _read_content(self, headers: Mapping[str, str], content: bytes, reading: Reading) -> None:
        named = {name: headers[name] for name in self.headers.members if name in headers}
        self.headers.read(named, "header", reading)
        if self.body:
            self.body.read(headers, content, reading)

    def _fill_headers(self, values: Mapping[str, Any]) -> dict[str, str]:
        filled = self.headers.fill_whole(values)
        return {name: as_text(each) for name, each in filled.items() if each is not None}

    def _fill_content(self, values: Mapping[str, Any], status: int) -> Reply:
        """Returns the headers and the body of a message that is JSON or text."""
        content = self.body.fill(values) if self.body else {}
        headers = self._fill_headers(values)
        if "json" in content:
            return Reply(status, {"content-type": "application/json"} | headers, to_json(content["json"]))
        if content:
            return Reply(status, {"content-type": "text/plain; charset=utf-8"} | headers, content["content"])
        return Reply(status, headers)


class ReplyPattern(Message):
    """A reply. Its literals tell it from the other replies of its route, and need not all be met."""

    def __init__(
        self, example: Mapping[str, Any], vocabulary: Vocabulary, at: Place, status: int = 200
    ) -> None:
        super().__init__(example, vocabulary, at)
        self.status: int = example.get("status") or status

    def fill(self, values: Mapping[str, Any]) -> Reply:
        return self._fill_content(values, self.status)

    def read(self, headers: Mapping[str, str], content: bytes) -> Reading:
        reading = Reading()
        self._read_content(headers, content, reading)
        return reading


class RequestPattern(Message):
    """A request. It fits only if each literal is met, and each name that is not optional has a value."""

    ignored_headers = (*TRANSPORT_HEADERS, *CLIENTS_OWN_HEADERS)

    def __init__(
        self, method: str, target: str, example: Mapping[str, Any], vocabulary: Vocabulary, at: Place
    ) -> None:
        """Makes the pattern of the request at `(*at, "request")`, whose method and target are at `at`."""
        super().__init__(example, vocabulary, (*at, "request"))
        self.method = method
        path, query = _split_target(target)
        self.path = path
        self._steps: list[Pattern] = [pattern_of(each, vocabulary, at) for each in _steps(path)]
        in_target = (pair.partition("=") for pair in query.split("&") if pair)
        members = {name: pattern_of(each, vocabulary, at) for name, _, each in in_target}
        for name, each in example.get("query", {}).items():
            members[name] = pattern_of(each, vocabulary, (*at, "request", "query", name))
        self.query = Object(members)
        self.placeholders += [each for step in self._steps for each in step.placeholders]
        self.placeholders += self.query.placeholders

    def read_path(self, path: str) -> Reading | None:
        """Returns the values in a path, or None if it is not this request's."""
        steps = _steps(path)
        if len(steps) != len(self._steps):
            return None
        reading = Reading()
        for pattern, step in zip(self._steps, steps, strict=True):
            pattern.read(step, "path", reading)
        return None if any(each.kind != "unreadable" for each in reading.differences) else reading

    def read_rest(self, request: Request, reading: Reading) -> None:
        """Adds what it finds in a request's query, headers and body to the reading of its path."""
        self.query.read(fields_as_data(parse_parameters(request.query), self.query), "query", reading)
        self._read_content(request.headers, request.body, reading)
        if request.body and not self.body:
            reading.others.append(("body", request.text))

    def fill(self, values: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Returns the request's path, and the rest of it as the arguments that httpx takes."""
        steps = (quote(as_text(each.fill(values)), safe=":$@") for each in self._steps)
        path = "/" + "/".join(steps)
        if self.path.endswith("/") and self._steps:
            path += "/"
        options = {
            "params": data_as_fields(self.query.fill_whole(values)),
            "headers": self._fill_headers(values),
        }
        return path, options | (self.body.fill(values) if self.body else {})


def _split_target(target: str) -> tuple[str, str]:
    """Returns a target's path and its query. The `?` of an optional name starts no query."""
    start = target.replace("?}", " }").replace("?:", " :").find("?")
    return (target, "") if start < 0 else (target[:start], target[start + 1 :])


def _steps(path: str) -> list[str]:
    return [each for each in path.split("/") if each]
