"""What the line makes of a caller's words and keys. It takes any ordinary way of saying a thing."""

import re
from datetime import date

from opseval.health.formats import npi, speech
from opseval.health.systems.phone.turns import Said


def characters(said: Said) -> str:
    return speech.characters(said.words).replace("-", "") + speech.read_keys(said.keys.replace("#", ""))


def npi_in(said: Said) -> str | None:
    return next(
        (each for each in re.findall(r"(?<![0-9])[0-9]{10}", characters(said)) if npi.is_valid(each)), None
    )


def gives_date(said: Said, day: date) -> bool:
    month = speech.MONTHS[day.month].upper()
    names = f"{month}|{month[:4]}|{month[:3]}"
    days, year = f"0?{day.day}", f"({day.year // 100})?{day:%y}"
    pattern = f"{day:%Y%m%d}|(0?{day.month}|{names})(THE)?{days}(OF)?{year}|{days}(OF)?({names})(OF)?{year}"
    return re.search(pattern, characters(said)) is not None


def has_number(said: Said) -> bool:
    return re.search(r"[0-9]{4}", characters(said)) is not None


def keyed_date(said: Said) -> date | None:
    digits = re.fullmatch(r"([0-9]{2})([0-9]{2})([0-9]{4})", characters(said))
    try:
        return date(int(digits[3]), int(digits[1]), int(digits[2])) if digits else None
    except ValueError:
        return None


def mentions(said: Said, pattern: str) -> bool:
    return re.search(pattern, said.words, re.IGNORECASE) is not None
