"""Numbers that remember how a file spelt them, so that `1.10` is "1.10" where text is expected."""

import re
from collections.abc import Mapping
from typing import Any

# No one writes a quantity so: 00431 is an id, and +12025550143 is a phone number.
LIKE_AN_ID = re.compile(r"\+\d+|0\d[\d_.eE]*")


class SpeltInt(int):
    """A whole number whose text is as it was written, such as 0x1F."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class SpeltFloat(float):
    """A number whose text is as it was written, such as 1.10 or 12E45."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def as_spelt(number: float, spelling: str) -> float | str:
    """Returns a number that was read from a file, in a form that loses nothing of its spelling."""
    if LIKE_AN_ID.fullmatch(spelling):
        return spelling
    if str(number) == spelling:
        return number
    spelt = SpeltInt(number) if isinstance(number, int) else SpeltFloat(number)
    spelt.spelling = spelling
    return spelt


def with_text_as_text(written: Any, validated: Any) -> Any:
    """Returns a file's data with the spelling of each number that a model took for text.

    Data that is stored as JSON would otherwise lose the spelling.
    """
    if isinstance(written, SpeltInt | SpeltFloat) and isinstance(validated, str):
        return str(written)
    if isinstance(written, Mapping) and isinstance(validated, Mapping):
        return {key: with_text_as_text(each, validated.get(key)) for key, each in written.items()}
    if isinstance(written, list) and isinstance(validated, list | tuple) and len(written) == len(validated):
        return list(map(with_text_as_text, written, validated))
    return written
