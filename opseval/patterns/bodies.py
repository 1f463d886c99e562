"""A message's body as a pattern: JSON, a form, a multipart form, or one text or file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json
from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header

from opseval.core.http import MAX_BODY_BYTES, media_type, parse_json, parse_parameters
from opseval.patterns.data import LEFT_OUT, List, Literal, Object, Pattern, Text, pattern_of
from opseval.patterns.reading import Difference, Reading
from opseval.patterns.text import as_text
from opseval.patterns.vocabulary import Place, Vocabulary

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
FILE_CONTENT = "content"  # the key of a file's bytes in a part of a multipart form, beside `filename`


class Body(ABC):
    """A body of one media type."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern

    def read(self, headers: Mapping[str, str], content: bytes, reading: Reading) -> None:
        """Adds what it finds in a body to a reading."""
        try:
            data = self._decode(headers, content) if content else None
        except ValueError as error:
            reading.differences.append(Difference("body", str(error), "unreadable"))
        else:
            self.pattern.read(data, "body", reading)

    @abstractmethod
    def _decode(self, headers: Mapping[str, str], content: bytes) -> Any:
        """Returns a body's data. Raises a ValueError that says what it should be."""

    @abstractmethod
    def fill(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the body as the arguments that httpx takes."""


class JsonBody(Body):
    """JSON, whatever media type it claims."""

    def _decode(self, headers: Mapping[str, str], content: bytes) -> Any:
        try:
            return parse_json(content)
        except ValueError:
            raise ValueError("should be JSON") from None

    def fill(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(self.pattern, Object):
            return {"json": self.pattern.fill_whole(values)}
        filled = self.pattern.fill(values)
        return {"json": [] if filled is LEFT_OUT else filled}


class RawBody(Body):
    """One text, or one file."""

    def _decode(self, headers: Mapping[str, str], content: bytes) -> Any:
        return content if _is_file(self.pattern) else content.decode(errors="replace")

    def fill(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if _is_file(self.pattern):
            return {"content": values.get(self.pattern.placeholders[0].name) or b""}
        filled = self.pattern.fill(values)
        return {"content": b"" if filled in (None, LEFT_OUT) else as_text(filled).encode()}


class FormBody(Body):
    """A URL-encoded form."""

    pattern: Object

    def _decode(self, headers: Mapping[str, str], content: bytes) -> Any:
        if media_type(headers) != FORM:
            raise ValueError(f"should be {FORM}")
        return fields_as_data(parse_parameters(content.decode(errors="replace")), self.pattern)

    def fill(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {"data": data_as_fields(self.pattern.fill_whole(values))}


class MultipartBody(Body):
    """A multipart form. A file is an object with its `filename` and its `content`."""

    pattern: Object

    def _decode(self, headers: Mapping[str, str], content: bytes) -> Any:
        if media_type(headers) != MULTIPART:
            raise ValueError(f"should be {MULTIPART}")
        parts: list[tuple[str, Any]] = []

        def add_field(field: Field) -> None:
            parts.append((as_text(field.field_name), as_text(field.value or b"")))

        def add_file(file: File) -> None:
            name = as_text(file.field_name)
            file.file_object.seek(0)
            held = file.file_object.read()
            is_expected = name not in self.pattern.members or _has_file(self.pattern.members[name])
            # Some clients send every part as a file, even one of JSON.
            upload = {"filename": as_text(file.file_name or b""), FILE_CONTENT: held}
            parts.append((name, upload if is_expected else as_text(held)))

        boundary = parse_options_header(headers["content-type"])[1].get(b"boundary")
        limits = {"MAX_MEMORY_FILE_SIZE": MAX_BODY_BYTES}
        try:
            parser = FormParser(MULTIPART, add_field, add_file, boundary=boundary, config=limits)
            parser.write(content)
            parser.finalize()
        except ValueError:
            raise ValueError(f"should be {MULTIPART}") from None
        return fields_as_data(parts, self.pattern)

    def fill(self, values: Mapping[str, Any]) -> dict[str, Any]:
        parts: list[tuple[str, Any]] = []
        for name, filled in self.pattern.fill_whole(values).items():
            if _has_file(self.pattern.members[name]):
                uploads = filled if isinstance(filled, list) else [filled]
                parts += ((name, (each.get("filename", name), each[FILE_CONTENT])) for each in uploads)
            else:
                parts += ((name, (None, text)) for text in data_as_fields({name: filled}).get(name, ()))
        return {"files": parts}


def body_of(kind: str, example: Any, vocabulary: Vocabulary, at: Place) -> Body:
    """Returns the pattern of a `body`, a `form` or a `multipart`."""
    if kind == "form":
        return FormBody(pattern_of(example, vocabulary, at))
    if kind == "multipart":
        parts = {name: _as_part(each, vocabulary) for name, each in example.items()}
        return MultipartBody(pattern_of(parts, vocabulary, at))
    pattern = pattern_of(example, vocabulary, at)
    return RawBody(pattern) if isinstance(example, str) else JsonBody(pattern)


def fields_as_data(fields: Iterable[tuple[str, Any]], pattern: Object) -> dict[str, Any]:
    """Returns the fields of a query or a form in the shapes that a pattern has for them."""
    by_name: dict[str, list[Any]] = {}
    for name, value in fields:
        by_name.setdefault(name, []).append(value)
    data = {}
    for name, values in by_name.items():
        member = pattern.members.get(name)
        data[name] = values if isinstance(member, List) or len(values) > 1 else values[0]
        if member and _may_be_json(member) and as_text(values[0]).startswith(("{", "[")):
            with suppress(ValueError, AttributeError):  # a file is an object already
                data[name] = parse_json(values[0].encode())
    return data


def data_as_fields(data: Mapping[str, Any]) -> dict[str, list[str]]:
    """Returns each field's texts. A list of plain values repeats its field, and deeper data is JSON."""
    fields = {}
    for name, value in data.items():
        values = value if isinstance(value, list) else [value]
        if any(isinstance(each, dict | list) for each in values):
            fields[name] = [to_json(value).decode()]
        elif value is not None:
            fields[name] = [as_text(each) for each in values]
    return fields


def _may_be_json(pattern: Pattern) -> bool:
    if isinstance(pattern, Text):
        return pattern.text.is_one_value and pattern.placeholders[0].holds.kind == "data"
    return not isinstance(pattern, Literal)


def _is_file(pattern: Pattern) -> bool:
    return isinstance(pattern, Text) and pattern.text.is_one_value and _has_file(pattern)


def _has_file(pattern: Pattern) -> bool:
    return any(each.holds.kind == "bytes" for each in pattern.placeholders)


def _as_part(example: Any, vocabulary: Vocabulary) -> Any:
    """Returns a part of a multipart form, with a file spelt out as its name and its bytes."""
    if isinstance(example, list):
        return [_as_part(each, vocabulary) for each in example]
    for name in (name for name, each in vocabulary.names.items() if each.kind == "bytes"):
        if example == f"{{{name}}}":
            return {"filename": "{filename}", FILE_CONTENT: f"{{{name}:raw}}"}
    return example
