"""Guesses what a route does, what each value in it is, and how that is spelt, by `guesses.yaml`."""

import re
from collections.abc import Container, Sequence
from functools import cache
from pathlib import Path as FilePath
from typing import Any

from opseval.core import files
from opseval.health.importing.shapes import ELEMENT, Path, SeenRoute, Shape, words_in
from opseval.patterns.text import as_text

DATE_FORMATS = {
    r"[0-9]{8}": "%Y%m%d",
    r"[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}": "%m/%d/%Y",
    r"[0-9]{2}-[0-9]{2}-[0-9]{4}": "%m-%d-%Y",
    r"[0-9]{4}/[0-9]{2}/[0-9]{2}": "%Y/%m/%d",
    r"[0-9]{10}": "unix",
    r"[0-9]{13}": "unix_ms",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T.*)?": "",
}
FORMATS_BY_HINT = {"YYYYMMDD": "%Y%m%d", "MM/DD/YYYY": "%m/%d/%Y", "YYYY-MM-DD": ""}
MAX_WORD_CHARACTERS = 80


@cache
def _rules() -> dict[str, Any]:
    return files.read(FilePath(__file__).with_name("guesses.yaml"))


def operation_of(route: SeenRoute) -> str | None:
    """Returns the operation that a route's path suggests, or else its title."""
    path = words_in(re.sub(r"\{[^}]*\}", "", route.path))
    for words in (path, f"{words_in(route.title)} {path}"):
        for rule in _rules()["operations"]:
            is_excluded = "unless" in rule and re.search(rule["unless"], words)
            if (
                route.method in rule["methods"].split()
                and re.search(rule["words"], words)
                and not is_excluded
            ):
                return str(rule["operation"])
    return None


def name_of(path: Path, names: Container[str]) -> tuple[int, str] | None:
    """Returns the name that a value's path suggests, after the number of the rule, which ranks it."""
    steps = [words_in(each).removeprefix("filter ") for each in path if each != ELEMENT]
    whole = " ".join(steps)
    for number, rule in enumerate(_rules()["values"]):
        if rule["name"] not in names or not re.fullmatch(rule["key"], steps[-1]):
            continue
        if re.search(rule.get("within", ""), whole) and not re.search(rule.get("outside", "$^"), whole):
            return number, rule["name"]
    return None


def decision_words(path: Path, shape: Shape, decisions: Sequence[str]) -> dict[str, list[Any]]:
    """Returns the words that a value is seen to have for these decisions. Any other word is dropped."""
    key = words_in(next((each for each in reversed(path) if each != ELEMENT), ""))
    if not re.fullmatch(_rules()["decision_keys"], key):
        return {}
    seen = [*shape.values, *shape.choices, *((True, False) if shape.type == "boolean" else ())]
    words: dict[str, list[Any]] = {}
    for word in dict.fromkeys(each for each in seen if len(as_text(each)) <= MAX_WORD_CHARACTERS):
        meanings = (
            name
            for name, rule in _rules()["decisions"].items()
            if re.fullmatch(rule, words_in(as_text(word)))
        )
        if decision := next((each for each in meanings if each in decisions), None):
            words.setdefault(decision, []).append(word)
    if shape.type == "boolean" and "required" in words:
        words["not-required"] = [False]
    return words


def completed_words(words: dict[str, list[Any]], needed: Sequence[str]) -> dict[str, list[Any]]:
    """Returns the words with a likely one for each needed decision that was not seen."""
    family: dict[str, Any] = next(
        (each for each in _rules()["families"] if any(each.get(name) in words[name] for name in words)), {}
    )
    is_upper = not words or any(as_text(each[0]).isupper() for each in words.values())
    stand_ins = {name: name.upper().replace("-", "_") if is_upper else name for name in needed} | family
    return words | {name: [each] for name, each in stand_ins.items() if name not in words}


def format_of(name: str, kind: str, path: Path, shape: Shape, usual_date: str) -> str | None:
    """Returns the format that a value's examples or its schema suggest. None if it can't be of this kind."""
    example = as_text(shape.values[0]) if shape.values else ""
    if shape.type == "boolean":
        return "" if kind == "data" else None
    if kind == "date":
        return date_format(shape, usual_date)
    if kind == "number":
        if "cents" in words_in(path[-1]):
            return "cents"
        if shape.type != "string" or path[0] != "body":
            return ""
        return ".2f" if "amount" in name else "text"
    if kind == "text" and shape.type == "integer":
        return "int"
    if name == "diagnosis_code" and len(example) > 3 and "." not in example:
        return "nodot"
    if name == "contact_phone" and re.fullmatch(r"\(?[0-9]{3}[-) .]+[0-9]{3}[- .][0-9]{4}", example):
        return re.sub("[0-9]", "#", example)
    return ""


def date_format(shape: Shape, usual: str | None) -> str | None:
    """Returns a date's format, which is the usual one if nothing shows it. None if its example is no date."""
    if shape.values:
        example = as_text(shape.values[0])
        return next((each for pattern, each in DATE_FORMATS.items() if re.fullmatch(pattern, example)), None)
    return next((each for mark, each in FORMATS_BY_HINT.items() if mark in shape.hint.upper()), usual)
