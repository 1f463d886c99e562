"""Units of measure, and how one turns into another."""

import re
from decimal import Decimal

# By UCUM code: the other unit's code and name, and the factor and offset that lead to it.
CONVERSIONS = {
    "kg": ("[lb_av]", "lb", 1 / 0.45359237, 0),
    "cm": ("[in_i]", "in", 1 / 2.54, 0),
    "Cel": ("[degF]", "degF", 1.8, 32),
}


def converted(value: float, unit: str, wanted: str) -> float | None:
    """Returns a value in the wanted unit, or None if its own can't be turned into that."""
    if unit == wanted:
        return value
    if wanted not in CONVERSIONS or unit not in CONVERSIONS[wanted][:2]:
        return None
    *_, factor, offset = CONVERSIONS[wanted]
    return round((value - offset) / factor, 1)


# For each kind of measure, how many of its first unit each unit is. Time also has FHIRPath's words.
SIZES = (
    {"g": "1", "kg": "1000", "mg": "0.001", "ug": "1e-6", "ng": "1e-9", "[lb_av]": "453.59237"}
    | {"[oz_av]": "28.349523125", "lb": "453.59237"},
    {"m": "1", "cm": "0.01", "mm": "0.001", "[in_i]": "0.0254", "[ft_i]": "0.3048", "in": "0.0254"},
    {"L": "1", "dL": "0.1", "mL": "0.001", "uL": "1e-6", "l": "1", "dl": "0.1", "ml": "0.001"},
    {"s": "1", "ms": "0.001", "min": "60", "h": "3600", "d": "86400", "wk": "604800"}
    | {"second": "1", "millisecond": "0.001", "minute": "60", "hour": "3600", "day": "86400"}
    | {"week": "604800"},
    {"mo": "1", "a": "12", "month": "1", "year": "12"},
    {"mol": "1", "mmol": "0.001", "umol": "1e-6"},
)


def exactly_converted(value: Decimal, unit: str, wanted: str) -> Decimal | None:
    """Returns a value in the wanted unit, unrounded, or None if its own can't be turned into that."""
    if unit == wanted:
        return value
    if (unit, wanted) == ("Cel", "[degF]"):
        return value * 9 / 5 + 32
    if (unit, wanted) == ("[degF]", "Cel"):
        return (value - 32) * 5 / 9
    if unit.count("/") == wanted.count("/") == 1:
        top, bottom = unit.split("/")
        wanted_top, wanted_bottom = wanted.split("/")
        amount = exactly_converted(value, top, wanted_top)
        per = exactly_converted(Decimal(1), bottom, wanted_bottom)
        return None if amount is None or per is None else amount / per
    for sizes in SIZES:
        own, other = (
            sizes.get(each) or sizes.get(re.sub(r"(?<=\w{3})s$", "", each)) for each in (unit, wanted)
        )
        if own and other:
            return value * Decimal(own) / Decimal(other)
    return None
