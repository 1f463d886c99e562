"""The FHIRPath functions and operators that fhirpathpy gets wrong, as a table that replaces its own."""

import base64
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from fhirpathpy.engine.invocations import invocation_registry
from fhirpathpy.engine.nodes import FP_Quantity
from fhirpathpy.engine.util import get_data

from opseval.health.formats.fhir import units

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
DECODERS: dict[str, Callable[[str], bytes]] = {
    "base64": base64.b64decode,
    "urlbase64": base64.urlsafe_b64decode,
    "hex": bytes.fromhex,
}
ENCODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": base64.b64encode,
    "urlbase64": base64.urlsafe_b64encode,
    "hex": lambda content: content.hex().encode(),
}


def _decode(values: list[Any], form: str) -> list[str]:
    decoder = _coder(DECODERS, form)
    try:
        return [decoder(each).decode(errors="replace") for each in values]
    except ValueError:
        return []  # what an agent wrote must not break the check


def _encode(values: list[Any], form: str) -> list[str]:
    return [_coder(ENCODERS, form)(each.encode()).decode() for each in values]


def _coder(coders: Mapping[str, Any], form: str) -> Callable[[Any], bytes]:
    if form not in coders:
        raise ValueError(f"unknown encoding {form!r}; use {', '.join(coders)}")
    return coders[form]  # type: ignore[no-any-return]


def _compare(symbol: str, left: list[Any], right: list[Any]) -> Any:
    """Compares two quantities in one unit, and leaves all else to fhirpathpy.

    The result is empty if the units measure different things.
    """
    sides = [get_data(each) for each in (*left, *right)]
    has_literal = any(isinstance(each, FP_Quantity) for each in sides)
    quantities = [each for each in map(_quantity, sides) if each]
    # fhirpathpy can tell whether two Quantities of the chart are equal, but not which is greater.
    are_ordered = len(quantities) == 2 and symbol not in ("=", "!=")
    if len(sides) != 2 or not (has_literal or are_ordered):
        own: Any = invocation_registry[symbol]
        return own["fn"]({}, left, right)
    if len(quantities) < 2:
        return []
    (value, unit), (other, other_unit) = quantities
    converted = units.exactly_converted(other, other_unit, unit)
    return [] if converted is None else COMPARISONS[symbol](value, converted)


def _quantity(value: Any) -> tuple[Decimal, str] | None:
    """Returns the number and the unit of a literal or a Quantity. One with a comparator has no number."""
    if isinstance(value, FP_Quantity):
        return Decimal(value.value), value.unit.strip("'")
    if not isinstance(value, Mapping) or "comparator" in value:
        return None
    number = value.get("value")
    unit = value.get("code") or value.get("unit")
    return (Decimal(number), unit) if isinstance(number, int | Decimal) and isinstance(unit, str) else None


FUNCTIONS: dict[str, Any] = {
    "decode": {"fn": _decode, "arity": {1: ["String"]}},
    "encode": {"fn": _encode, "arity": {1: ["String"]}},
} | {
    symbol: {"fn": partial(_compare, symbol), "arity": {2: ["Any", "Any"]}, "nullable": True}
    for symbol in COMPARISONS
}
