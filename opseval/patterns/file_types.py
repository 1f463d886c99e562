"""The types of the keys with which a file gives patterns."""

from typing import Annotated, Any

from pydantic import BeforeValidator, JsonValue
from pydantic_core import to_jsonable_python

# YAML reads an unquoted 2026-03-02 as a date, and an example means the text.
Example = Annotated[JsonValue, BeforeValidator(to_jsonable_python)]


def _as_words(value: Any) -> Any:
    words = value if isinstance(value, list) else [value]
    if not words or not all(isinstance(each, str | int | float) for each in words):
        raise ValueError("give the word for this, or a list of its words")
    return words


def none_as_empty(value: Any) -> Any:
    return {} if value is None else value


MayBeEmpty = BeforeValidator(none_as_empty)
Words = Annotated[dict[str, dict[str, Annotated[Any, BeforeValidator(_as_words)]]], MayBeEmpty]
