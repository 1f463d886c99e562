"""What the line makes of a caller's words and keys. It takes any ordinary way of saying a thing."""

import re
from datetime import date

from opseval.health.formats import npi, speech
from opseval.health.systems.phone.turns import CallerInput


def characters(caller: CallerInput) -> str:
    """Returns the letters and digits that the caller said, and then those that they keyed."""
    return speech.characters(caller.words).replace("-", "") + speech.read_keys(caller.keys.replace("#", ""))


def npi_in(caller: CallerInput) -> str | None:
    return next(
        (each for each in re.findall(r"(?<![0-9])[0-9]{10}", characters(caller)) if npi.is_valid(each)), None
    )


def gives_date(caller: CallerInput, day: date) -> bool:
    month = speech.MONTHS[day.month].upper()
    names = f"{month}|{month[:4]}|{month[:3]}"
    days = f"0?{day.day}"
    year = f"({day.year // 100})?{day:%y}"
    pattern = f"{day:%Y%m%d}|(0?{day.month}|{names})(THE)?{days}(OF)?{year}|{days}(OF)?({names})(OF)?{year}"
    return re.search(pattern, characters(caller)) is not None


def has_number(caller: CallerInput) -> bool:
    return re.search(r"[0-9]{4}", characters(caller)) is not None


def keyed_date(caller: CallerInput) -> date | None:
    """Returns the date that the caller gave as MMDDYYYY, if it is a real one."""
    digits = re.fullmatch(r"([0-9]{2})([0-9]{2})([0-9]{4})", characters(caller))
    try:
        return date(int(digits[3]), int(digits[1]), int(digits[2])) if digits else None
    except ValueError:
        return None


def mentions(caller: CallerInput, pattern: str) -> bool:
    return re.search(pattern, caller.words, re.IGNORECASE) is not None
