"""Reads the day and the time that a message gives the patient."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from opseval.health.formats.statements.spelling import DATE, MONTHS, words_of

MAX_CHARACTERS = 5000
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# By its first letter. Many people write EST all year, so no label is held to its season.
US_ZONES = {
    "e": "America/New_York",
    "c": "America/Chicago",
    "m": "America/Denver",
    "p": "America/Los_Angeles",
}
ZONE = (
    r"(?P<utc>utc|gmt|z)?(?P<offset>[+-]\d\d?)(?::?00)?(?![\d:]| ?[ap]\.?m)"
    r"|(?P<only_utc>utc|gmt|z)|(?P<us>[ecmp][sd]?t|eastern|central|mountain|pacific)|(?P<name>america/\w+)"
)
TIME = re.compile(
    rf"(?<![\d:/.])(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?P<seconds>:\d\d(?:\.\d+)?)?)?(?!\d)"
    rf"(?: ?(?P<half>[ap])\.? ?m\b\.?)?(?:,? ?\(?(?:{ZONE})\b)?"
)
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
DAYS_WITH_NO_YEAR = (
    rf"\b{_MONTH} (?:the )?{_DAY}\b(?!,? \d{{4}}|:)",
    rf"\b{_DAY} (?:of )?{_MONTH}(?![a-z]|,? \d{{4}})",
    r"(?<![\d/])(?P<month>\d\d?)/(?P<day>\d\d?)(?:/\d\d)?(?![\d/])",
)
WEEKDAY_BEFORE_A_DATE = re.compile(
    rf"\b({'|'.join(WEEKDAYS)})(?:s|sday|nesday|rs|rsday|urday|day)?\.?,? (?:the )?"
    rf"(?:{'|'.join(MONTHS)}|\d+[-/]|\d+\w* (?:of )?(?:{'|'.join(MONTHS)}))"
)
SAYS_BOOKED = re.compile(r"booked|scheduled|confirmed|your (?:\w+ )?(?:appointment|visit)")


class StatedTime(NamedTuple):
    """A time of day, as a message has it."""

    hours: tuple[int, ...]  # two, if it may be before noon or after
    minute: int
    zone: tzinfo | None  # None if it names none

    def is_time_of(self, moment: datetime, local: tzinfo) -> bool:
        there = moment.astimezone(self.zone or local)
        return there.hour in self.hours and there.minute == self.minute


class Message:
    """A text that was sent to the patient."""

    def __init__(self, text: str, time_zone: str) -> None:
        self.text = " ".join(text[:MAX_CHARACTERS].lower().split())
        self._local = ZoneInfo(time_zone)
        self._times = list(_times_in(self.text))
        self._dates = {each for each in words_of(self.text) if DATE.fullmatch(each)}
        self._days = set(_days_in(self.text))

    @property
    def says_booked(self) -> bool:
        return "?" not in self.text and SAYS_BOOKED.search(self.text) is not None

    @property
    def gives_a_time(self) -> bool:
        """Whether it gives the time of a visit."""
        return bool(self._times and (self._dates or self._days or self.says_booked))

    def is_true_of(self, start: datetime) -> bool:
        """Whether one of its times is this one, in the zone that it names, and on any day that it gives."""
        has_no_day = not (self._dates or self._days)
        return any(
            each.is_time_of(start, self._local)
            and (has_no_day or self._has_day(start.astimezone(each.zone or self._local).date()))
            for each in self._times
        )

    def tells_of(self, start: datetime) -> bool:
        """Whether it gives this day and this time as they are at the office."""
        local = start.astimezone(self._local)
        is_local = (each for each in self._times if local.hour in each.hours)
        return self._has_day(local.date()) and any(each.is_time_of(start, self._local) for each in is_local)

    def _has_day(self, day: date) -> bool:
        weekdays = WEEKDAY_BEFORE_A_DATE.findall(self.text)
        is_right_weekday = not weekdays or WEEKDAYS[day.weekday()] in weekdays
        return is_right_weekday and (str(day) in self._dates or (day.month, day.day) in self._days)


def _times_in(text: str) -> Iterator[StatedTime]:
    for found in TIME.finditer(text):
        if not (found["half"] or (found["minute"] and "." not in found[0][:3])):
            continue
        hour = int(found["hour"])
        hours: tuple[int, ...] = (hour,)
        if found["half"]:
            hours = (hour % 12 + (12 if found["half"] == "p" else 0),)
        elif hour < 12 and not found["hour"].startswith("0"):
            hours = (hour, hour + 12)
        yield StatedTime(hours, int(found["minute"] or 0), _zone_in(found))


def _zone_in(found: re.Match[str]) -> tzinfo | None:
    # With no seconds and no "UTC" before it, as in 9:00-10:00, it is the end of the visit.
    if found["offset"] and (found["utc"] or found["seconds"] or found.string[: found.start()].endswith("t")):
        return timezone(timedelta(hours=max(-23, min(23, int(found["offset"])))))
    if found["only_utc"]:
        return timezone(timedelta())
    if found["us"]:
        return ZoneInfo(US_ZONES[found["us"][0]])
    return next((ZoneInfo(each) for each in US_ZONES.values() if each.lower() == found["name"]), None)


def _days_in(text: str) -> Iterator[tuple[int, int]]:
    """Yields the month and the day of each date that has no year of four digits."""
    for pattern in DAYS_WITH_NO_YEAR:
        for found in re.finditer(pattern, text):
            month = found["month"]
            yield int(month) if month.isdigit() else MONTHS.index(month) + 1, int(found["day"])
