"""Whether one stored value matches one search value, for each type of search parameter."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from opseval.health.formats.fhir import definitions, ranges
from opseval.health.formats.fhir.definitions import Parameter, Path
from opseval.health.formats.fhir.resources import local_reference
from opseval.health.formats.normal_forms import normalized

NAME_AND_ADDRESS_PARTS = (
    *("family", "given", "prefix", "suffix", "text"),
    *("line", "city", "district", "state", "postalCode", "country"),
)
MODIFIERS = {
    "string": ("exact", "contains"),
    "token": ("text", "of-type"),
    "reference": ("identifier",),
    "uri": ("below", "above"),
}
MAX_REMEMBERED_CHARACTERS = 400

Test = Callable[[Path, Any], bool]


@dataclass(frozen=True)
class SearchContext:
    """The server's URL and time, against which references and dates are read."""

    base_url: str
    now: datetime


def compile_test(parameter: Parameter, modifier: str, text: str, context: SearchContext) -> Test:
    """Returns a test of whether a stored value matches the search value `text`.

    Raises ValueError for a modifier or a value that the parameter can't take.
    """
    if modifier and modifier not in (*MODIFIERS.get(parameter.type, ()), *parameter.targets):
        raise ValueError(f"the modifier :{modifier} is not supported on a {parameter.type} parameter")
    match parameter.type:
        case "string":
            return _string(modifier, unescape(text))
        case "token":
            return _token(modifier, text)
        case "reference":
            return _reference(modifier, text, context)
        case "uri":
            return _uri(modifier, unescape(text))
        case "date":
            return _date(text, context)
        case "composite":
            return _composite(parameter, text, context)
    return _quantity(text)


def split(text: str, separator: str) -> list[str]:
    """Splits where the separator isn't escaped, and leaves the escapes for `unescape`."""
    parts = [""]
    for piece in re.findall(r"(?s)\\.|[^\\,|$]+|.", text):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def unescape(text: str) -> str:
    return re.sub(r"\\([\\,|$])", r"\1", text)


def fold(text: str) -> str:
    """Returns the text without letter case and accents."""
    if text.isascii():
        return text.lower()
    return _remembered_fold(text) if len(text) <= MAX_REMEMBERED_CHARACTERS else _fold(text)


def _fold(text: str) -> str:
    return "".join(each for each in normalized("NFKD", text) if not unicodedata.combining(each)).casefold()


_remembered_fold = lru_cache(maxsize=512)(_fold)  # a stored name is compared with each value of a search


def strings(value: Any) -> Iterator[str]:
    """Yields a string itself, or the parts of a name or an address."""
    if isinstance(value, str):
        yield value
        return
    for part in NAME_AND_ADDRESS_PARTS:
        found = value.get(part, [])
        yield from [found] if isinstance(found, str) else filter(None, found)


def tokens(path: Path, value: Any) -> list[tuple[str | None, str | None]]:
    """Returns the (system, code) pairs of a value."""
    if path.type == "CodeableConcept":
        return [(coding.get("system"), coding.get("code")) for coding in value.get("coding", ())]
    if path.type == "ContactPoint":
        return [(None, value.get("value"))]
    if isinstance(value, dict):
        return [(value.get("system"), value.get("code", value.get("value")))]
    if path.type in ("boolean", "dateTime"):  # the only dateTime token is a date of death
        return [(None, "true" if value else "false")]
    systems = [system for system, codes in definitions.value_set(path.value_set).items() if value in codes]
    return [(system, value) for system in (None, *systems)]


def target(path: Path, value: Any, base_url: str) -> str | None:
    """Returns what a reference points at: `Type/id` on this server, or any other URL."""
    if path.type == "Resource":
        return f"{value['resourceType']}/{value.get('id')}"
    reference = value if isinstance(value, str) else value.get("reference", value.get("url"))
    if reference is None:
        return None
    local = local_reference(reference, base_url)
    return local if path.resolves is None or path.resolves in local.split("/")[-2:-1] else None


def _string(modifier: str, text: str) -> Test:
    folded = fold(text)
    if modifier == "exact":
        return lambda _, value: text in strings(value)
    if modifier == "contains":
        return lambda _, value: any(folded in fold(each) for each in strings(value))
    return lambda _, value: any(fold(each).startswith(folded) for each in strings(value))


def _token(modifier: str, text: str) -> Test:
    parts = [unescape(part) for part in split(text, "|")]
    if modifier == "text":
        folded = fold(unescape(text))
        return lambda _, value: any(folded in fold(label) for label in _labels(value))
    if len(parts) not in ((3,) if modifier else (1, 2)):
        raise ValueError("expected system|code|value" if modifier else "expected code or system|code")
    if modifier == "of-type":
        return lambda path, value: (
            path.type == "Identifier"
            and value.get("value") == parts[2]
            and any(
                [each.get("system"), each.get("code")] == parts[:2]
                for each in value.get("type", {}).get("coding", ())
            )
        )
    return lambda path, value: any(
        (len(parts) == 1 or (system or "") == parts[0]) and parts[-1] in (code, "")
        for system, code in tokens(path, value)
    )


def _labels(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (value[key] for key in ("text", "display") if key in value)
        for part in (*value.get("coding", ()), value.get("type")):
            yield from _labels(part)


def _reference(modifier: str, text: str, context: SearchContext) -> Test:
    if modifier == "identifier":
        test = _token("", text)
        identifier = Path([], "Identifier")
        return lambda path, value: (
            path.type == "Reference" and "identifier" in value and test(identifier, value["identifier"])
        )
    asked = local_reference(unescape(text), context.base_url)
    if modifier and "/" not in asked:
        asked = f"{modifier}/{asked}"

    def matches(path: Path, value: Any) -> bool:
        found = target(path, value, context.base_url)
        return found is not None and asked in (found, found.partition("|")[0], found.partition("/")[2])

    return matches


def _uri(modifier: str, text: str) -> Test:
    if modifier == "below":
        return lambda _, value: value.startswith(text)
    if modifier == "above":
        return lambda _, value: text.startswith(value)
    return lambda _, value: value == text


def _date(text: str, context: SearchContext) -> Test:
    prefix, rest = ranges.split_prefix(text)
    asked = ranges.asked_date(prefix, rest, context.now)
    compare = ranges.PREFIXES[prefix]

    def matches(path: Path, value: Any) -> bool:
        found = ranges.found_date(path.type, value)
        return found is not None and compare(asked, found)

    return matches


def _quantity(text: str) -> Test:
    prefix, rest = ranges.split_prefix(text)
    number, *unit = (unescape(part) for part in split(rest, "|"))
    if len(unit) not in (0, 2):
        raise ValueError("expected number or number|system|code")
    asked = ranges.asked_number(prefix, number)
    compare = ranges.PREFIXES[prefix]

    def matches(path: Path, value: Any) -> bool:
        found = ranges.found_number(path.type, value)
        return found is not None and compare(asked, found) and (not any(unit) or _has_unit(value, *unit))

    return matches


def _has_unit(value: Any, system: str, code: str) -> bool:
    quantity: Any = value.get("low", value.get("high", value)) if isinstance(value, dict) else {}
    if "currency" in quantity:
        return bool(quantity["currency"] == code)
    if system:
        return (quantity.get("system"), quantity.get("code")) == (system, code)
    return code in (quantity.get("code"), quantity.get("unit"))


def _composite(parameter: Parameter, text: str, context: SearchContext) -> Test:
    parts = split(text, "$")
    if len(parts) != len(parameter.components):
        raise ValueError(f"expected {len(parameter.components)} values joined by $")
    tests = [
        (component, compile_test(component, "", part, context))
        for component, part in zip(parameter.components, parts, strict=True)
    ]
    return lambda _, root: all(any(test(*found) for found in part.values(root)) for part, test in tests)
