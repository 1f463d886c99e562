"""What every typed model shares."""

import hashlib
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError


class Frozen(BaseModel):
    """Immutable, and strict about unknown keys. An unquoted `401` in a file is the text "401"."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Versioned(Frozen):
    """JSON that other programs read."""

    model_config = ConfigDict(serialize_by_alias=True)

    schema_version: Literal[1] = Field(1, alias="schema")


def split_names(value: Any) -> Any:
    """Returns a comma-separated string as a list of names, and any other value as it is."""
    if isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    return value


CommaSeparated = BeforeValidator(split_names)
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def spelt_as(*names: str) -> BeforeValidator:
    """Returns a validator that gives a text the spelling of the name that it is, but for case."""
    by_lower = {each.lower(): each for each in names}
    return BeforeValidator(lambda value: by_lower.get(str(value).strip().lower(), value))


Names = Annotated[tuple[str, ...], CommaSeparated]


def first_problem(error: ValidationError) -> str:
    """Returns one line for a failed validation, such as "items.0.status: Field required"."""
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(str(step) for step in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def digest(content: Any) -> str:
    """Returns a short name for JSON content, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 trial" or "1,200 trials"."""
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def well_formed(text: str) -> str:
    """Returns the text with any lone surrogate escaped.

    JSON escapes and file names can hold half a surrogate pair, which no encoding can.
    """
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Returns a copy of a value, with each text in it changed, at any depth."""
    if type(value) is str:
        return change(value)
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(each, change) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(with_texts(each, change) for each in value)
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: with_texts(each, change) for name, each in value})
    return value
