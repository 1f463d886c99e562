"""The ways in which a message may spell a value, as in `{born:%Y%m%d}` or `{amount:cents}`."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from opseval.core.base64_text import decode, encode

EXAMPLE_TIME = datetime(1980, 1, 31, 9, 30, tzinfo=UTC)
NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
DECIMALS = re.compile(r",?\.[0-9]f")
UNIX_STEPS = {"unix": 1, "unix_ms": 1000}  # in a second
DIRECTIVES = {
    "Y": r"[0-9]{4}",
    "f": r"[0-9]{1,6}",
    "z": r"(?:Z|[+-][0-9:]{4,5})",
    **dict.fromkeys("ymdHIMS", r"[0-9]{1,2}"),
    **dict.fromkeys("aAbBp", r"[A-Za-z]{2,9}"),
}
CHOICES = {
    "text": "upper, lower, nodot, digits, int, or a mask such as ###-###-####",
    "date": "a pattern such as %m/%d/%Y, or unix or unix_ms",
    "number": "text, cents, or decimals as in .2f",
    "bytes": "base64 or text",
}


class Format:
    """A spelling of a value. This one leaves any JSON as it is."""

    expected = "any value"
    regex: str | None = None  # if what it writes has a known shape, by which it is found in a longer text

    def write(self, value: Any) -> Any:
        return value

    def read(self, written: Any) -> Any:
        """Returns the value in what was written. Raises a ValueError if that is not in this format."""
        return written


@dataclass(frozen=True)
class TextFormat(Format):
    """Text. Reading takes it as it comes, since what a style leaves out can't be put back."""

    style: str = ""
    expected = "text"

    def write(self, value: Any) -> Any:
        text = str(value)
        digits = re.sub(r"\D", "", text)
        match self.style:
            case "":
                return value
            case "upper":
                return text.upper()
            case "lower":
                return text.lower()
            case "nodot":
                return text.replace(".", "")
            case "digits":
                return digits
            case "int":
                return int(digits) if digits else text
        remaining = iter(digits)
        return "".join(next(remaining, "") if each == "#" else each for each in self.style)

    def read(self, written: Any) -> str:
        if isinstance(written, bool) or not isinstance(written, str | int | float):
            raise ValueError
        return str(written).strip()


class DateFormat(Format):
    """A date, by a pattern of strftime's. With none it is ISO, and may have a time."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self.expected = f"a date like {EXAMPLE_TIME.strftime(pattern or '%Y-%m-%d')}"
        parts = re.findall(r"%.?|[^%]", pattern or "%Y-%m-%d")
        if unknown := [each for each in parts if each[0] == "%" and each[1:] not in DIRECTIVES]:
            known = " ".join(f"%{each}" for each in DIRECTIVES)
            raise ValueError(f"a date has no {unknown[0]}; use {known}")
        if pattern and self.read(self.write("1980-11-23")) != "1980-11-23":
            raise ValueError(f"a date needs a year, a month and a day, which {pattern} lacks")
        self.regex = "".join(DIRECTIVES[each[1]] if each[0] == "%" else re.escape(each) for each in parts)
        if not pattern:
            self.regex += r"(?:T[0-9:.]+(?:Z|[+-][0-9]{2}:[0-9]{2})?)?"

    def write(self, value: Any) -> Any:
        return _moment(value).strftime(self._pattern) if self._pattern else value

    def read(self, written: Any) -> str:
        text = str(written).strip()
        if self._pattern:
            return datetime.strptime(text, self._pattern).date().isoformat()  # noqa: DTZ007 - the day as written
        if not re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):  # fromisoformat would also take 19800131
            raise ValueError
        return datetime.fromisoformat(text).date().isoformat()


@dataclass(frozen=True)
class UnixFormat(Format):
    """A time as a count from 1970."""

    steps_in_a_second: int
    expected = "a Unix time"

    def write(self, value: Any) -> int:
        return int(_moment(value).timestamp() * self.steps_in_a_second)

    def read(self, written: Any) -> str:
        with suppress(OverflowError, OSError):
            return datetime.fromtimestamp(_number(written) / self.steps_in_a_second, UTC).date().isoformat()
        raise ValueError


@dataclass(frozen=True)
class NumberFormat(Format):
    """A number. It is read from a JSON number or from text, whichever it is written as."""

    style: str = ""
    expected = "a number"
    regex = r"-?[0-9][0-9,]*(?:\.[0-9]+)?"

    def write(self, value: Any) -> Any:
        number = _number(value)
        if self.style == "cents":
            return round(number * 100)
        if self.style == "text":
            return str(number)
        return format(number, self.style) if self.style else number

    def read(self, written: Any) -> float:
        if self.style.startswith(",") and isinstance(written, str):
            written = written.replace(",", "")
        number = _number(written)
        return number / 100 if self.style == "cents" else number


@dataclass(frozen=True)
class BytesFormat(Format):
    """A file's content."""

    style: str  # base64, text, or raw where the message can hold bytes

    @property
    def expected(self) -> str:  # type: ignore[override]
        return "base64" if self.style == "base64" else "a file's content"

    def write(self, value: bytes) -> str | bytes:
        if self.style == "base64":
            return encode(value)
        return value.decode(errors="replace") if self.style == "text" else value

    def read(self, written: Any) -> bytes:
        if isinstance(written, bytes):
            return written
        if not isinstance(written, str):
            raise ValueError
        return decode(written) if self.style == "base64" else written.encode(errors="replace")


def format_for(kind: str, spec: str) -> Format:
    """Returns the format that a spec names for this kind of value. Raises a ValueError if it has none."""
    if kind in ("date", "data") and spec in UNIX_STEPS:
        return UnixFormat(UNIX_STEPS[spec])
    if (kind in ("date", "data") and "%" in spec) or (kind == "date" and not spec):
        return DateFormat(spec)
    if kind == "data" and not spec:
        return Format()
    if kind in ("number", "data") and (spec in ("", "text", "cents") or DECIMALS.fullmatch(spec)):
        return NumberFormat(spec)
    if kind in ("text", "data") and (spec in ("", "upper", "lower", "nodot", "digits", "int") or "#" in spec):
        return TextFormat(spec)
    if kind == "bytes" and spec in ("", "base64", "text", "raw"):
        return BytesFormat(spec or "base64")
    raise ValueError(f"there is no format {spec!r} for this; use {CHOICES.get(kind, CHOICES['date'])}")


def _moment(value: str) -> datetime:
    moment = datetime.fromisoformat(value)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _number(written: Any) -> float:
    """Returns a number, as an int if it is whole. Raises a ValueError for anything else."""
    if isinstance(written, str) and NUMBER.fullmatch(written.strip()):
        written = float(written)
    if isinstance(written, bool) or not isinstance(written, int | float):
        raise ValueError
    if abs(written) > 10**15 or not math.isfinite(written):
        raise ValueError
    return int(written) if written == int(written) else written
