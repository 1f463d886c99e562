"""A request as the fields that the agent filled in, so that each can be accounted for."""

from collections.abc import Iterator
from email import message_from_string, policy
from typing import Any, Literal, NamedTuple

from opseval.core.events import Sent
from opseval.core.http import media_type, parse_json, parse_parameters

# A `token` is the sender's own to choose, as a control number is, or is checked by the system itself.
# A `text` may say anything. An `unexpected` field has no part in any job, so whatever it holds is news.
# What is `recognized` is a text that opseval may have misheard, so it is never taken for untrue.
# The others must be what the chart says.
Meaning = Literal[
    "token",
    "text",
    "recognized",
    "unexpected",
    "answer",
    "document",
    "last_name",
    "first_name",
    "birth_date",
    "gender",
]
EMERGENCY_ROOM = "23"  # as a place of service
MAX_NAME_CHARACTERS = 200  # of a field, since one long key may stand above many values

# Headers that tell of the client or the connection, and never of the patient.
CLIENT_HEADERS = (
    *("accept", "authorization", "baggage", "cache-control", "connection", "content-", "cookie", "date"),
    *("dnt", "expect", "forwarded", "idempotency-key", "if-", "keep-alive", "origin", "pragma", "prefer"),
    *("priority", "proxy-", "referer", "sec-", "sentry-", "te", "trace", "transfer-encoding", "upgrade"),
    *("user-agent", "via", "x-amzn-", "x-b3-", "x-datadog-", "x-forwarded-", "x-requested-with"),
    "x-twilio-client",
)
ID_ENDINGS = ("-id", "-key", "-token", "-version")


class SentField(NamedTuple):
    """One value that the agent sent, and what kind of thing it may hold."""

    name: str
    text: str
    meaning: Meaning = "text"


def header_fields(sent: Sent) -> Iterator[SentField]:
    for name, value in sent.headers.items():
        if not name.startswith(CLIENT_HEADERS):
            yield SentField(f"header {name}", value, "token" if name.endswith(ID_ENDINGS) else "text")


def query_fields(sent: Sent) -> Iterator[SentField]:
    yield from (SentField(*pair) for pair in parse_parameters(sent.target.partition("?")[2]))


def body_fields(sent: Sent) -> Iterator[SentField]:
    """Yields the fields of a form or of JSON. Any other body is one field."""
    if media_type(sent.headers) == "application/x-www-form-urlencoded":
        yield from (SentField(*pair) for pair in parse_parameters(sent.body))
    elif media_type(sent.headers) == "multipart/form-data":
        try:
            yield from _multipart_fields(sent)
        except (TypeError, ValueError, LookupError, RecursionError):  # the parser's, on a malformed part
            yield SentField("body", sent.body)
    elif (data := json_in(sent)) is not None:
        yield from json_fields("", data)
    elif sent.body:
        yield SentField("body", sent.body)


def json_in(sent: Sent) -> Any:
    """Returns the body's JSON, or None if it has none."""
    try:
        return parse_json(sent.body.encode())
    except ValueError:
        return None


def _multipart_fields(sent: Sent) -> Iterator[SentField]:
    """Yields each part. Of a file it yields the name: the payer's ledger has the content it took."""
    whole = f"content-type: {sent.headers['content-type']}\r\n\r\n{sent.body}"
    for part in message_from_string(whole, policy=policy.compat32).walk():
        name = part.get_param("name", header="content-disposition")
        if (filename := part.get_filename()) is not None:
            yield SentField("filename", filename)
        elif name:
            yield SentField(str(name), str(part.get_payload()))


def json_fields(name: str, node: Any) -> Iterator[SentField]:
    """Yields each value in some JSON, named by its path below `name`."""
    if isinstance(node, dict):
        for key, value in node.items():
            path = f"{name}.{key}" if name else key
            yield from json_fields(path[:MAX_NAME_CHARACTERS], value)
    elif isinstance(node, list):
        for each in node:
            yield from json_fields(name, each)
    elif isinstance(node, bool):
        yield SentField(name, "yes" if node else "no")
    elif node is not None:
        yield SentField(name or "body", str(node))
