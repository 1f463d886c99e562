"""Dates and numbers as the ranges that FHIR search compares, and the prefixes that compare them."""

import math
import re
from calendar import isleap, monthrange
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from opseval.health.formats.fhir.resources import Json

TICK_SECONDS = 1e-4  # makes a date's range end just before the next one starts
DATE = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d:\d\d)(?::(\d\d(?:\.\d+)?))?(Z|[+ -]\d\d:\d\d)?)?)?)?", re.ASCII
)
NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?([eE][+-]?\d{1,2})?", re.ASCII)


class Range(NamedTuple):
    """A range that includes both of its ends."""

    low: float
    high: float


def _contains(asked: Range, found: Range) -> bool:
    return asked.low <= found.low and found.high <= asked.high


PREFIXES: dict[str, Callable[[Range, Range], bool]] = {
    "eq": _contains,
    "ne": lambda asked, found: not _contains(asked, found),
    "gt": lambda asked, found: found.high > asked.high,
    "lt": lambda asked, found: found.low < asked.low,
    "ge": lambda asked, found: found.high > asked.high or _contains(asked, found),
    "le": lambda asked, found: found.low < asked.low or _contains(asked, found),
    "sa": lambda asked, found: found.low > asked.high,
    "eb": lambda asked, found: found.high < asked.low,
    "ap": lambda asked, found: found.low <= asked.high and found.high >= asked.low,
}


def split_prefix(text: str) -> tuple[str, str]:
    return (text[:2], text[2:]) if text[:2] in PREFIXES else ("eq", text)


def asked_number(prefix: str, text: str) -> Range:
    """Returns the range of a search's number: `100` is 99.5 up to 100.5, but `gt100` is exactly 100."""
    if not NUMBER.fullmatch(text):
        raise ValueError("expected a number")
    number = Decimal(text)
    if prefix not in ("eq", "ne", "ap"):
        return Range(float(number), float(number))
    margin = abs(number) / 10 if prefix == "ap" else Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    return Range(
        float(number - margin), max(float(number), math.nextafter(float(number + margin), -math.inf))
    )


def asked_date(prefix: str, text: str, now: datetime) -> Range:
    """Returns the range of a search's date, which `ap` widens by a tenth of its distance from now."""
    low, high = date_range(text)
    margin = abs(now.timestamp() - low) / 10 if prefix == "ap" else 0
    return Range(low - margin, high + margin)


@lru_cache(maxsize=4096)
def date_range(text: str) -> Range:
    """Returns the span that a date covers at its own precision. With no zone it is UTC."""
    if not (parts := DATE.fullmatch(text)):
        raise ValueError("expected a date such as 2026-03-02 or 2026-03-02T09:15:00Z")
    year, month, day, minute, second, zone = parts.groups()
    start = datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC)
    if minute:
        zone = (zone or "Z").replace(" ", "+")  # an unescaped + arrives as a space
        low = datetime.fromisoformat(f"{start.date()}T{minute}{zone}").timestamp() + float(second or 0)
        width = 60 if second is None else 10.0 ** -min(3, len(second.partition(".")[2]))
        return Range(low, low + width - TICK_SECONDS)
    if day:
        days = 1
    elif month:
        days = monthrange(start.year, start.month)[1]
    else:
        days = 366 if isleap(start.year) else 365
    return Range(start.timestamp(), start.timestamp() + timedelta(days).total_seconds() - TICK_SECONDS)


def found_date(kind: str, value: Any) -> Range | None:
    """Returns the range of a stored value of this FHIR type, or None if it has no dates."""
    if kind in ("date", "dateTime", "instant"):
        return date_range(value)
    if kind == "Period":
        low = date_range(value["start"]).low if "start" in value else -math.inf
        return Range(low, date_range(value["end"]).high if "end" in value else math.inf)
    if kind == "Timing":
        spans = [date_range(event) for event in value.get("event", ()) if event]
        if bounds := value.get("repeat", {}).get("boundsPeriod"):
            spans.append(found_date("Period", bounds) or Range(-math.inf, math.inf))
        return Range(min(span.low for span in spans), max(span.high for span in spans)) if spans else None
    return None


def found_number(kind: str, value: Any) -> Range | None:
    """Returns the range of a stored value of this FHIR type, or None if it has no number."""
    if not isinstance(value, dict):
        return Range(value, value)
    if kind == "Range":
        return Range(
            value.get("low", {}).get("value", -math.inf), value.get("high", {}).get("value", math.inf)
        )
    return _quantity(value) if "value" in value else None


def _quantity(quantity: Json) -> Range:
    number = quantity["value"]
    comparator = quantity.get("comparator", "=")
    if comparator.startswith("<"):
        return Range(-math.inf, number if "=" in comparator else math.nextafter(number, -math.inf))
    if comparator.startswith(">"):
        return Range(number if "=" in comparator else math.nextafter(number, math.inf), math.inf)
    return Range(number, number)
