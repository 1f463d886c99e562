"""What a source shows of an API: the shape of each message, with the values that were seen in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MAX_DEPTH = 10
MAX_VALUES_KEPT = 50
ELEMENT = "[]"  # the key of a list's element among its shape's members
# Any other key may itself be somebody's data, as where records are listed by member ID.
PLAIN_KEY = re.compile(r"(?![A-Za-z][0-9]{2})[A-Za-z_$@][A-Za-z_.\[\]$-]*(?:[0-9]{1,3}[A-Za-z_.\[\]-]*){0,2}")

Path = tuple[str, ...]


@dataclass
class Shape:
    """An object, a list or one value."""

    members: dict[str, "Shape"] = field(default_factory=dict)
    values: list[Any] = field(default_factory=list)  # from examples or recordings, and never copied
    choices: list[Any] = field(default_factory=list)  # that a schema lists, which are the API's own words
    type: str = ""  # as JSON Schema names it
    hint: str = ""  # what a schema says of its format
    is_required: bool = False
    is_seen: bool = False

    def add(self, data: Any, depth: int = 0) -> None:
        """Adds an example."""
        self.is_seen = True
        if depth > MAX_DEPTH:
            return
        if isinstance(data, dict):
            self.type = "object"
            for key, each in data.items():
                if key in self.members or PLAIN_KEY.fullmatch(str(key)):
                    self.members.setdefault(key, Shape()).add(each, depth + 1)
        elif isinstance(data, list):
            self.type = "array"
            for each in data[:MAX_VALUES_KEPT]:
                self.members.setdefault(ELEMENT, Shape()).add(each, depth + 1)
        elif data is not None and len(self.values) < MAX_VALUES_KEPT:
            self.values.append(data)
            self.type = self.type or _type_of(data)

    def leaves(self, path: Path = ()) -> Iterator[tuple[Path, "Shape"]]:
        """Yields each single value, after its path."""
        if not self.members and self.type not in ("object", "array"):
            yield path, self
        for key, member in self.members.items():
            yield from member.leaves((*path, key))


@dataclass
class SeenRoute:
    """A method and a path. A step of the path that varies is written as `{name}`."""

    method: str
    path: str
    title: str = ""
    request: dict[str, Shape] = field(
        default_factory=dict
    )  # by `query`, `headers`, `body`, `form`, `multipart`
    status: int = 200
    reply: dict[str, Shape] = field(default_factory=dict)  # by `headers` and `body`
    step_values: dict[str, list[Any]] = field(default_factory=dict)  # those seen for each varying step


@dataclass
class SeenApi:
    """All that a source shows of one API."""

    base_url: str = ""
    login: dict[str, Any] = field(default_factory=dict)
    routes: list[SeenRoute] = field(default_factory=list)
    errors: dict[int, Shape] = field(default_factory=dict)
    webhook: Shape | None = None
    remarks: list[str] = field(default_factory=list)  # for the user


def words_in(text: str) -> str:
    """Returns a key or a path as lower-case words, such as "member id" for `memberID`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def _type_of(value: Any) -> str:
    if isinstance(value, bool):
        return "boolean"
    return {int: "integer", float: "number"}.get(type(value), "string")
