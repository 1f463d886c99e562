"""Applies one operation of a FHIRPath Patch: add, insert, delete, replace or move."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from opseval.health.formats.fhir import definitions, paths
from opseval.health.formats.fhir.definitions import Element
from opseval.health.formats.fhir.outcome import SearchBudget, refusal
from opseval.health.formats.fhir.resources import Json

EFFORT_PER_PATH_CHARACTER = 30  # parsing is slow
BYTES_PER_EFFORT = 10
EFFORT_PER_STEP = 2  # of a criterion, on one element of a list
COPIED_BYTES_PER_EFFORT = 10_000
STEP = re.compile(r"'[^']*'|\w+")
REQUIRED_PARTS = {
    "add": ("name", "value"),
    "insert": ("index", "value"),
    "delete": (),
    "replace": ("value",),
    "move": ("source", "destination"),
}


@dataclass(frozen=True)
class _Slot:
    """The place of one value in a resource. `structure` is the type of the object that holds it."""

    holder: Json
    structure: str
    key: str
    index: int | None

    @property
    def element(self) -> Element:
        return definitions.elements(self.structure)[self.key]

    @property
    def value(self) -> Any:
        return self.holder[self.key] if self.index is None else self.holder[self.key][self.index]


def apply(resource: Json, operation: Any, place: str, effort: SearchBudget) -> Json:
    """Changes the resource in place, and returns it. Raises a FhirError that names `place`."""
    try:
        parts = _parts(operation)
        kind = _plain(parts, "type", str)
        if kind not in REQUIRED_PARTS:
            raise ValueError(f"its type must be one of {', '.join(REQUIRED_PARTS)}")
        if absent := [each for each in REQUIRED_PARTS[kind] if each not in parts]:
            raise ValueError(f"it needs the part {absent[0]!r}")
        path = _plain(parts, "path", str)
        effort.spend(_effort_of(path, resource))
        locations = paths.locations(path, resource)
    except ValueError as error:
        raise refusal(400, "invalid", f"{place} is not valid: {error}.") from None
    try:
        _change(resource, kind, parts, locations)
    except ValueError as error:
        raise refusal(422, "processing", f"{place} can't be applied at {path[:200]!r}: {error}.") from None
    except (AttributeError, LookupError, TypeError):
        raise refusal(
            422, "structure", f"{place} acts on a value that an earlier one left invalid."
        ) from None
    return _pruned(resource)  # type: ignore[no-any-return]


def element_of(operation: Any) -> str | None:
    """Returns the top-level element that an operation acts on, or None if it doesn't say."""
    try:
        parts = _parts(operation)
        step = re.match(r"(?:[A-Z]\w*(?:\.|$))?(\w*)", _plain(parts, "path", str))
        return (step[1] if step else "") or _plain(parts, "name", str)
    except ValueError:
        return None


def _effort_of(path: str, resource: Json) -> int:
    """Returns the most effort that parsing a path, and following it in a resource, can take."""
    size = len(to_json(resource))
    parsing = len(path) * EFFORT_PER_PATH_CHARACTER + size // BYTES_PER_EFFORT
    steps = len(STEP.findall(path.partition("(")[2]))
    testing = steps * _listed_values(resource) * EFFORT_PER_STEP
    copying = steps * steps * size // COPIED_BYTES_PER_EFFORT  # each `+` makes a longer text for the next
    return parsing + testing + copying


def _listed_values(node: Any) -> int:
    """Returns how many values all the lists in some JSON have."""
    if isinstance(node, list):
        return len(node) + sum(map(_listed_values, node))
    return sum(map(_listed_values, node.values())) if isinstance(node, dict) else 0


def _change(resource: Json, kind: str, parts: dict[str, Json], locations: list[paths.Location]) -> None:
    if kind == "delete" and not locations:
        return
    if not locations:
        raise ValueError("nothing is there")
    if kind in ("insert", "move"):
        _reorder(kind, parts, [_slot(resource, each) for each in locations])
        return
    if len(locations) > 1:
        raise ValueError(f"it matches {len(locations)} elements, not one")
    if kind == "add":
        target, structure = _object_at(resource, locations[0])
        _add(target, structure, _plain(parts, "name", str), parts["value"])
        return
    slot = _slot(resource, locations[0])
    if kind == "delete":
        _remove(slot)
    elif slot.index is None:
        del slot.holder[slot.key]
        _add(slot.holder, slot.structure, slot.element.name, parts["value"])
    else:
        slot.holder[slot.key][slot.index] = _value(parts["value"], slot.element)


def _reorder(kind: str, parts: dict[str, Json], slots: list[_Slot]) -> None:
    """Inserts into, or moves within, the list that the slots are of."""
    first = slots[0]
    if first.index is None or any(each.holder is not first.holder or each.key != first.key for each in slots):
        raise ValueError("it must name one list")
    values = first.holder[first.key]
    if kind == "insert":
        values.insert(_index(parts, "index", len(values)), _value(parts["value"], first.element))
        return
    source = _index(parts, "source", len(values) - 1)
    destination = _index(parts, "destination", len(values) - 1)
    values.insert(destination, values.pop(source))


def _add(target: Json, structure: str, name: str, part: Json) -> None:
    keys = _keys_named(structure, name)
    given_type = next((key.removeprefix("value") for key in part if key.startswith("value")), "")
    key = keys[0] if len(keys) == 1 else name + given_type
    if key not in keys:
        raise ValueError(f"{structure}.{name} can't be of the type {given_type[:80]!r}")
    element = definitions.elements(structure)[key]
    if element.many:
        target.setdefault(key, []).append(_value(part, element))
    elif any(each in target for each in keys):
        raise ValueError(f"{structure}.{name} has a value already; replace it")
    else:
        target[key] = _value(part, element)


def _remove(slot: _Slot) -> None:
    """Removes a value, with the extensions that a primitive has under `_key`."""
    for key in (slot.key, f"_{slot.key}"):
        if slot.index is None:
            slot.holder.pop(key, None)
        elif key in slot.holder:
            del slot.holder[key][slot.index : slot.index + 1]


def _value(part: Json, element: Element) -> Any:
    """Returns the value in a part. An element with no named type is given as parts of its own."""
    if "part" not in part:
        keys = [key for key in part if key.startswith("value") or key == "resource"]
        if len(keys) != 1:
            raise ValueError("a value needs one value[x], or parts")
        return part[keys[0]]
    built: Json = {}
    for each in _named_parts(part):
        _add(built, element.type, each["name"], each)
    return built


def _slot(resource: Json, location: paths.Location) -> _Slot:
    if not location:
        raise ValueError("that is the whole resource")
    holder, structure = _object_at(resource, location[:-1])
    name, index = location[-1]
    present = [key for key in _keys_named(structure, name) if key in holder]
    if not present:
        raise ValueError("it has extensions and no value; use a JSON Patch")
    return _Slot(holder, structure, present[0], index)


def _object_at(resource: Json, location: paths.Location) -> tuple[Json, str]:
    """Returns the object at a location, and its type."""
    if not location:
        return resource, resource["resourceType"]
    slot = _slot(resource, location)
    if not isinstance(slot.value, dict):
        raise ValueError("that is a primitive, which takes no elements; use a JSON Patch")
    return slot.value, str(slot.value.get("resourceType", slot.element.type))


def _keys_named(structure: str, name: str) -> list[str]:
    """Returns an element's JSON keys. A choice element has several."""
    elements = definitions.elements(structure) if definitions.is_structure(structure) else {}
    keys = [key for key, each in elements.items() if name in (key, each.name)]
    if not keys:
        raise ValueError(f"{structure[:80]} has no element {name[:80]!r}")
    return keys


def _parts(operation: Any) -> dict[str, Json]:
    if not isinstance(operation, dict) or operation.get("name") != "operation":
        raise ValueError('each parameter must be named "operation"')
    return {each["name"]: each for each in _named_parts(operation)}


def _named_parts(parameter: Json) -> list[Json]:
    parts = parameter.get("part")
    if not isinstance(parts, list):
        raise ValueError("it needs a list of parts")
    if not all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in parts):
        raise ValueError("each part needs a name")
    return parts


def _plain(parts: dict[str, Json], name: str, expected: type) -> Any:
    """Returns the text or the number in a part."""
    values = [each for key, each in parts.get(name, {}).items() if key.startswith("value")]
    if len(values) != 1 or type(values[0]) is not expected:
        raise ValueError(f"it needs the part {name!r}, with {'a text' if expected is str else 'an integer'}")
    return values[0]


def _index(parts: dict[str, Json], name: str, highest: int) -> int:
    index: int = _plain(parts, name, int)
    if not 0 <= index <= highest:
        raise ValueError(f"its {name} must be from 0 to {highest}")
    return index


def _pruned(node: Any) -> Any:
    """Returns the JSON without the lists and objects that a deletion has left empty."""
    if isinstance(node, list):
        return [each for each in map(_pruned, node) if each not in ([], {})]
    if isinstance(node, dict):
        values = {key: _pruned(each) for key, each in node.items()}
        return {key: each for key, each in values.items() if each not in ([], {})}
    return node
