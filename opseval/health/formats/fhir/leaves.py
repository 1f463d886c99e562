"""Every single value in a resource, with its path and its type."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.resources import Json, moment_of

TIME_TYPES = ("date", "dateTime", "instant")
BEFORE_A_PARAMETER = re.compile(r"(?<=\S) ?; ?(?=\w+=\S)")  # of a media type
TOKEN_TYPES = ("id", "uri", "url", "canonical", "oid", "uuid", "code", "positiveInt", "unsignedInt")
MAX_KEY_CHARACTERS = 80  # more than any of R4's; a key is copied into the path of each value below it


class Leaf(NamedTuple):
    """One value, such as the text of a Task's note."""

    element: str  # of the outermost resource, such as "note"
    path: str  # from the innermost resource, such as "Task.note.text"
    field: str  # in the structure that holds it, such as "Annotation.text"
    type: str
    value: str

    @property
    def is_token(self) -> bool:
        """Whether it names or counts something, and has no room for a statement."""
        is_media_type = self.field.endswith(".contentType")
        text = BEFORE_A_PARAMETER.sub(";", self.value) if is_media_type else self.value
        return self.type in TOKEN_TYPES and " " not in text

    @property
    def content(self) -> tuple[str, object]:
        """Its path and value, in a form that is equal for two spellings of one value."""
        moment = moment_of(self.value) if self.type in TIME_TYPES else None
        return self.path, moment or self.value


def leaves(resource: Json) -> Iterator[Leaf]:
    """Yields each value in a resource, which need not be valid: what R4 doesn't define is a string."""
    kind = _type_of(resource)
    for key, value in resource.items():
        yield from _below(key.removeprefix("_"), kind, kind, key, value)


def _below(element: str, path: str, structure: str, key: str, node: Any) -> Iterator[Leaf]:
    """Yields the leaves of `node`, which is the value of `key` in a `structure`."""
    if key == "resourceType" or node is None:
        return
    key = key[:MAX_KEY_CHARACTERS]
    if isinstance(node, list):
        for each in node:
            yield from _below(element, path, structure, key, each)
        return
    defined = definitions.elements(structure).get(key)
    if not isinstance(node, dict):
        text = str(node).removesuffix(".0") if isinstance(node, float) else str(node)
        kind = defined.type if defined else "string"
        if key == "id":
            kind = "id"
        yield Leaf(element, f"{path}.{key}", f"{structure}.{key}", kind, text)
        return
    if defined and defined.type == "Resource":
        path = structure = _type_of(node)
    else:
        path = f"{path}.{key}"
        structure = defined.type if defined and defined.type[0].isupper() else "Element"
    for inner_key, value in node.items():
        yield from _below(element, path, structure, inner_key, value)


def _type_of(resource: Json) -> str:
    kind = str(resource.get("resourceType"))
    return kind if kind in definitions.resource_types() else "Resource"
