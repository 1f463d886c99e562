"""The official R4 definitions, read from the tables that tools/fhir_tables.py derives."""

import gzip
import json
import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path as FilePath
from typing import Any

from opseval.health.formats.fhir.resources import Json


@dataclass(frozen=True)
class Element:
    """One JSON key of a structure. The keys of a choice element share a `name`."""

    name: str
    type: str
    required: bool = False
    many: bool = False
    summary: bool = False
    targets: list[str] | None = None
    value_set: str | None = None


@dataclass(frozen=True)
class Path:
    """A walk through JSON. A step is a key, an index, or a [key, value] filter."""

    steps: list[str | int | list[str]]
    type: str
    resolves: str | None = None
    value_set: str | None = None

    def values(self, root: Any) -> list[Any]:
        nodes = [root]
        for step in self.steps:
            if isinstance(step, str):
                found = [node[step] for node in nodes if step in node]
                nodes = [each for value in found for each in (value if isinstance(value, list) else [value])]
            elif isinstance(step, int):
                nodes = nodes[step : step + 1]
            else:
                nodes = [node for node in nodes if node.get(step[0]) == step[1]]
        return [node for node in nodes if node is not None]


@dataclass(frozen=True)
class Parameter:
    """A search parameter: its type, and the paths to its values."""

    type: str
    paths: tuple[Path, ...]
    targets: tuple[str, ...]
    components: tuple["Parameter", ...]

    def values(self, root: Any) -> list[tuple[Path, Any]]:
        return [(path, value) for path in self.paths for value in path.values(root)]


@cache
def resource_types() -> frozenset[str]:
    return frozenset(_tables()["resources"])


def types_named_in(text: str) -> list[str]:
    """Returns the resource types that a text mentions: in any case, as one word or two, or plural."""
    words = re.findall(r"[a-z]+", text.lower())
    terms = {*words, *map("".join, pairwise(words))}
    return sorted(each for each in resource_types() if {each.lower(), f"{each.lower()}s"} & terms)


def primitive_patterns() -> dict[str, str | None]:
    return _tables()["primitives"]  # type: ignore[no-any-return]


@cache
def elements(structure: str) -> dict[str, Element]:
    """Returns the elements of a resource, a complex type, or a backbone element such as `Task.output`."""
    return {key: Element(**row) for key, row in _tables()["structures"][structure].items()}


def is_structure(name: str) -> bool:
    return name in _tables()["structures"]


def element_names() -> set[str]:
    """Returns every JSON key, and every choice element's name without its type."""
    structures = map(elements, _tables()["structures"])
    pairs = (pair for each in structures for pair in each.items())
    return {name.removesuffix("[x]") for key, element in pairs for name in (key, element.name)}


def value_set(url: str | None) -> dict[str, list[str]]:
    """Returns a value set's codes by system. It is empty if it can't be listed, as MIME types can't."""
    return _tables()["value_sets"].get(url, {})  # type: ignore[no-any-return]


@cache
def search_parameters(resource_type: str) -> dict[str, Parameter]:
    rows = _tables()["search"]["Resource"] | _tables()["search"].get(resource_type, {})
    return {name: _parameter(row) for name, row in rows.items()}


def _parameter(row: Json) -> Parameter:
    return Parameter(
        row["type"],
        tuple(Path(**path) for path in row["paths"]),
        tuple(row.get("targets", ())),
        tuple(_parameter(component) for component in row.get("components", ())),
    )


@cache
def _tables() -> Any:
    return json.loads(gzip.decompress(FilePath(__file__).with_name("r4.json.gz").read_bytes()))
