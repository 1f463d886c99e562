"""Reads the keys of a JSON Schema, and says what a key's value may be."""

from collections.abc import Iterator
from typing import Any

from tools.reference.markdown import code, code_list
from tools.reference.sources import Schema

TYPE_WORDS = {
    "array": "list",
    "boolean": "true or false",
    "integer": "whole number",
    "number": "number",
    "object": "map",
    "string": "text",
}
BOUND_WORDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


def alternatives(shape: Schema, root: Schema) -> Iterator[Schema]:
    """Yield each form that a value may take, with references followed and null left out."""
    if "$ref" in shape:
        yield from alternatives(root["$defs"][shape["$ref"].split("/")[-1]], root)
    elif forms := shape.get("anyOf") or shape.get("oneOf"):
        for form in forms:
            yield from alternatives(form, root)
    elif shape.get("type") != "null":
        yield shape


def maps_in(shape: Schema, root: Schema) -> Iterator[Schema]:
    """Yield the maps with fixed keys that a value is, or that it holds as a list or by name."""
    for form in alternatives(shape, root):
        if "properties" in form:
            yield form
        for inner in (form.get("items"), form.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from maps_in(inner, root)


def keys_of(shape: Schema, root: Schema) -> dict[str, Schema]:
    """Return the shape of each key of those maps."""
    keys: dict[str, Schema] = {}
    for each in maps_in(shape, root):
        for key, value in each["properties"].items():
            if key in keys and keys[key] != value:
                keys[key] = {"anyOf": [keys[key], value]}
            else:
                keys[key] = value
    return keys


def choices(shape: Schema, root: Schema) -> list[Any]:
    """Return the fixed values that a value may have."""
    return [choice for form in alternatives(shape, root) for choice in form.get("enum", [])]


def value_words(shape: Schema, root: Schema) -> str:
    """Return what a value may be, such as "number, above 0" or "`fast`, `real`"."""
    forms = list(alternatives(shape, root))
    fixed = choices(shape, root) + [form["const"] for form in forms if "const" in form]
    words = [form_words(form) for form in forms if "enum" not in form and "const" not in form]
    if fixed:
        words.append(code_list(fixed))
    return " or ".join(dict.fromkeys(words))


def form_words(form: Schema) -> str:
    """Return one form's type with its bounds."""
    kind = form.get("type")
    if kind is None:
        return "any"
    if isinstance(kind, list):  # text, which YAML may read as a number
        kind = kind[0]
    if "minimum" in form and "maximum" in form:
        return f"{TYPE_WORDS[kind]}, {form['minimum']:,} to {form['maximum']:,}"
    bounds = [f"{words} {form[bound]:,}" for bound, words in BOUND_WORDS.items() if bound in form]
    return ", ".join([TYPE_WORDS[kind], *bounds])


def default_words(shape: Schema) -> str:
    """Return a key's default. It is empty if there is none, or if it is a map, whose keys have their own."""
    default = shape.get("default")
    if default is None or default == "" or isinstance(default, dict):
        return ""
    if isinstance(default, list):
        return code_list(default)
    return code(default)
