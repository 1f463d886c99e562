"""Lists and edits the single values in a body, whether it is JSON, a form, X12 or HL7 v2."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from opseval.core.base64_text import decode, encode
from opseval.core.pdf import is_pdf, read_pdf
from opseval.health.formats.paper import pdf_of

# Given an element's name and value, what takes the value's place. None drops the element.
Visit = Callable[[str, Any], Any]
ENCODED_KEYS = ("data", "content_base64")


@dataclass(frozen=True)
class RequestEdit:
    """An edit that gives an element the new value, in each request to the system where it has the old."""

    system: str
    name: str
    old: Any
    new: Any


def elements_of(body: bytes) -> list[tuple[str, Any]]:
    """Returns the name and the value of each element of a body."""
    found = []

    def note(name: str, value: Any) -> Any:
        found.append((name, value))
        return value

    _visited(body, note)
    return found


def rewritten(system: str, body: bytes, edits: Sequence[RequestEdit]) -> bytes:
    """Returns the body with this system's edits made."""
    new = {(each.name, each.old): each.new for each in edits if each.system == system}
    return _visited(body, lambda name, value: new.get((name, value), value)) if new else body


def _visited(body: bytes, visit: Visit) -> bytes:
    """Returns the body with each element replaced by what `visit` gives for it."""
    if body.startswith(b"{"):
        return json.dumps(_json("", json.loads(body), visit)).encode()
    if body.startswith(b"ISA"):
        return _segments(body.decode(), "~", "*", ":", visit).encode()
    if body.startswith(b"MSH"):
        return _segments(body.decode(), "\r", "|", "^", visit).encode()
    if body.startswith(b"--"):
        return _multipart(body.decode(), visit).encode()
    fields = parse_qsl(body.decode())
    pairs = (
        (name, _lines(name, value, visit) if "\n" in value else visit(name, value)) for name, value in fields
    )
    return urlencode([pair for pair in pairs if pair[1] is not None]).encode()


def _json(name: str, node: Any, visit: Visit) -> Any:
    """Returns the JSON with each value visited. What is left empty goes, since FHIR allows nothing empty."""
    if isinstance(node, list):
        return [kept for each in node if (kept := _json(name, each, visit)) is not None] or None
    if isinstance(node, dict):
        name = node.get("resourceType", name)
        inner = {key: _json(f"{name}.{key}".lstrip("."), value, visit) for key, value in node.items()}
        return {key: value for key, value in inner.items() if value is not None} or None
    if name.rpartition(".")[2] in ENCODED_KEYS:
        return encode(_document(name, decode(node), visit))
    return visit(name, node)


def _document(name: str, content: bytes, visit: Visit) -> bytes:
    """Returns a text or a PDF with each line visited."""
    if is_pdf(content):
        return pdf_of([_lines(name, page, visit) for page in read_pdf(content).pages])
    return _lines(name, content.decode(), visit).encode()


def _lines(name: str, text: str, visit: Visit) -> str:
    """Returns a document with each line visited. A line is an element, named for its label if it has one."""
    lines = []
    for line in text.split("\n"):
        label, colon, value = line.rpartition(": ")
        edited = visit(f"{name} {label[:20]}".strip(), value) if line else ""
        if edited is not None:
            lines.append(f"{label}{colon}{edited}")
    return "\n".join(lines)


def _multipart(body: str, visit: Visit) -> str:
    def file(found: re.Match[str]) -> str:
        filename = visit("filename", found[1]) or ""
        return f'filename="{filename}"{found[2]}{_lines("content", found[3], visit)}'

    return re.sub(r'(?s)filename="(.*?)"(.*?\r\n\r\n)(.*?)(?=\r\n--)', file, body)


def _segments(text: str, terminator: str, separator: str, component: str, visit: Visit) -> str:
    """Returns an X12 or HL7 v2 message with each element visited.

    An element is named for its segment, that one's first element, and its place, as in NM1 IL 3.1.
    """
    segments = []
    for segment in text.split(terminator):
        fields = segment.split(separator)
        name = " ".join(fields[:2]) if fields[0] in ("NM1", "DTP") else fields[0]
        if name not in ("ISA", "MSH"):
            splitter = ";" if name == "MSG" else component
            for place in range(1, len(fields)):
                parts = enumerate(fields[place].split(splitter), 1)
                edited = (visit(f"{name} {place}.{number}", part) if part else "" for number, part in parts)
                fields[place] = splitter.join(each or "" for each in edited)
        segments.append(separator.join(fields))
    return terminator.join(segments)
