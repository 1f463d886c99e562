"""The units that a chart may have in the place of metric ones."""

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
