"""Reads `{faults: timeout,429}` as its author meant it. To YAML, 429 is a second key that has no value."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel


def with_lists_rejoined(value: Any, models: Sequence[type[BaseModel]]) -> Any:
    """Returns a file's data with each such key added to the list before it. It is to fit one of the models.

    Only a key that takes a list goes on so. Its names are checked, so no mistyped key can hide there.
    """
    if isinstance(value, list):
        return [with_lists_rejoined(each, models) for each in value]
    if not (isinstance(value, dict) and models):
        return value
    types = {name: field.annotation for each in models for name, field in each.model_fields.items()}
    rejoined: dict[Any, Any] = {}
    open_list = None
    for key, each in value.items():
        if open_list and each is None and key not in types:
            rejoined[open_list] = f"{rejoined[open_list]},{key}"
            continue
        rejoined[key] = with_lists_rejoined(each, list(models_in(types.get(key))))
        is_one_name = isinstance(each, str | int) and not isinstance(each, bool)
        open_list = key if is_one_name and _is_list(types.get(key)) else None
    return rejoined


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yields the models that a type names, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for each in get_args(annotation):
        yield from models_in(each)


def _is_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    return origin is tuple or (origin is not dict and any(map(_is_list, get_args(annotation))))
