"""Says why a model refused a file's value, in the terms of the person who wrote the file."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from opseval.core.comma_lists import models_in
from opseval.core.errors import suggestion

MAX_CHARACTERS_QUOTED = 60
# What was wanted, by the start of pydantic's name for the error.
EXPECTED = {
    "string_type": "text",
    "path_type": "a path",
    "int_": "a whole number",
    "float_": "a number",
    "finite_number": "a number",
    "bool_": "true or false",
    "date_": "a day such as 2027-01-31",
    "tuple_type": "a list",
    "list_type": "a list",
    "frozen_set_type": "a list",
    "dict_type": "`key: value` pairs",
    "model_": "`key: value` pairs",
}
Place = tuple[str | int, ...]


def why_invalid(error: ValidationError, model: type[BaseModel], value: Any) -> tuple[Place, str]:
    """Returns the place within the value of its most telling mistake, and what is wrong there."""
    problems = [(_place(each, value), each) for each in error.errors(include_url=False)]
    # A misspelt key also makes the real one missing; the misspelling is the better clue.
    unknown = [pair for pair in problems if pair[1]["type"] in ("extra_forbidden", "invalid_key")]
    first_place = (unknown or problems)[0][0]
    # Of the forms that a value may take, the one that was meant fails deepest.
    within = [pair for pair in unknown or problems if pair[0][: len(first_place)] == first_place]
    place, problem = max(within, key=lambda pair: (len(pair[0]), _expected(pair[1]) is None))
    if unknown:
        return place, unknown_key(place[-1], _value_at(value, place), _keys_at(model, place))
    return place, _message(problem)


def _place(problem: ErrorDetails, value: Any) -> Place:
    """Returns the steps to a mistake, without pydantic's names for the forms that it tried."""
    steps = []
    for number, step in enumerate(problem["loc"], 1):
        is_last = number == len(problem["loc"])
        children = _children(value)
        if str(step) in children:
            value = children[str(step)]
            steps.append(step)
        elif is_last and problem["type"] in ("missing", "extra_forbidden"):
            steps.append(step)
    return tuple(steps)


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(key): each for key, each in value.items()}
    if isinstance(value, list | tuple):
        return {str(index): each for index, each in enumerate(value)}
    return {}


def unknown_key(key: object, value: Any, known: Iterable[str]) -> str:
    """Returns what is wrong with a key. One with no value may be a part of the text before it."""
    if value is None and ":" in str(key):
        return "put a space after the colon"
    hint = suggestion(str(key), known) if known else "remove it or check its spelling"
    if value is None:
        hint += " (within braces a comma starts a new key, so put text that has one in quotes)"
    return f"unknown key; {hint}"


def _value_at(value: Any, place: Place) -> Any:
    for step in place:
        value = _children(value).get(str(step))
    return value


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    """Returns the keys that may stand beside a place."""
    models = [model]
    for step in place[:-1]:
        fields = [each.model_fields[str(step)] for each in models if str(step) in each.model_fields]
        if fields:  # any other step is an index or a name
            models = [inner for each in fields for inner in models_in(each.annotation)]
    return list(
        dict.fromkeys(field.alias or name for each in models for name, field in each.model_fields.items())
    )


def _expected(problem: ErrorDetails) -> str | None:
    if problem["type"] == "literal_error" and "'" not in problem["ctx"]["expected"]:
        return str(problem["ctx"]["expected"]).lower()
    return next((words for start, words in EXPECTED.items() if problem["type"].startswith(start)), None)


def _message(problem: ErrorDetails) -> str:
    given = problem["input"]
    if problem["type"] == "missing":
        return "this key is missing; add it"
    if expected := _expected(problem):
        if given is None:
            return f"it has no value; give {expected}"
        advice = "; put it in quotes" if expected == "text" and not isinstance(given, list) else ""
        return f"expected {expected}, not {_quoted(given)}{advice}"
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        return f"it can't be {_quoted(given)}; {suggestion(str(given), choices)}"
    if problem["type"] == "string_pattern_mismatch":
        return f"{_quoted(given)} is not of the form {problem['ctx']['pattern']}"
    if problem["type"] in ("too_short", "string_too_short") and not given:
        return "it can't be empty"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "value_error":
        return message
    return re.sub(r"^(?:Input|String|Tuple|Dictionary) should", "it must", message).removesuffix(
        " after validation"
    )


def _quoted(value: Any) -> str:
    if isinstance(value, Mapping):
        return "`key: value` pairs"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "empty"}[value]
    return repr(str(value)[:MAX_CHARACTERS_QUOTED])
