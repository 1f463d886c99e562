"""Reads the day and the time that a message gives the patient."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from opseval.health.formats.statements.spelling import DATE, MONTHS, words_of
from opseval.health.workflows.referral.visit_phrases import NOT_BOOKED, ONLY_A_DAY_AND_TIME, visit_phrases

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
    rf"(?<![\d/])(?<!\d[:.])(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?P<seconds>:\d\d(?:\.\d+)?)?)?(?!\d)"
    rf"(?: ?(?P<half>[ap])\.? ?m\b\.?)?(?:,? ?\(?(?:{ZONE})\b)?"
)
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# What follows a fraction, as in "1/2 hour".
_UNIT = r"[ -](?:of )?(?:an? )?(?:hour|hr|day|mile|block|tablet|pill|dose)"
DAYS_WITH_NO_FULL_YEAR = (
    rf"\b{_MONTH} (?:the )?{_DAY}\b(?!,? \d{{4}}|:\d)",
    rf"\b{_DAY} (?:of )?{_MONTH}(?![a-z]|,? \d{{4}})",
    rf"(?<![\d/])(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d\d))?(?![\d/]|{_UNIT})",
)
WEEKDAY = re.compile(
    rf"\b({'|'.join(WEEKDAYS)})(?:(?:s|nes|rs|ur)?day\b|(?:s|rs)?\.?,? (?:{'|'.join(MONTHS)}|\d))"
)
_CANCELLED = r"(?:is|was|has been) (?:now )?cancell?ed"
SAYS_CANCELLED = re.compile(rf"(?i)\b{_CANCELLED}")
CALLS_IT_OFF = re.compile(rf"(?:^|[.!?] )your (?:appointment|visit) {_CANCELLED}(?:[.!]|$)")
SAYS_BOOKED = re.compile(
    r"booked|scheduled|confirmed|correction|will see you|your (?:\w+ )?(?:appointment|visit)"
)
CHANGE = re.compile(r"cancel|moved|reschedul|changed|instead|no longer|replac")
SENTENCE_END = re.compile(r"\n|(?<=[!?;]) |(?<=\.)(?<!Dr\.)(?<!M\.D\.) (?=[A-Z])")
RECENT_DAYS = 180


class StatedTime(NamedTuple):
    """A time of day, as a message has it."""

    hours: tuple[int, ...]  # two, if it may be before noon or after
    minute: int
    zone: tzinfo | None  # None if it names none

    def is_time_of(self, moment: datetime, local: tzinfo) -> bool:
        there = moment.astimezone(self.zone or local)
        return there.hour in self.hours and there.minute == self.minute


class StatedDay(NamedTuple):
    """A date, as a message has it."""

    year: int | None
    month: int
    day: int

    def is_day(self, day: date) -> bool:
        return self.year in (None, day.year) and (self.month, self.day) == (day.month, day.day)


class Mentions:
    """The days and the times in a text, which is in lower case."""

    def __init__(self, text: str, local: tzinfo) -> None:
        self.times = list(_times_in(text))
        self.days = list(_days_in(text))
        self._weekdays = WEEKDAY.findall(text)
        self._local = local

    def true_times(self, start: datetime) -> list[StatedTime]:
        return [each for each in self.times if each.is_time_of(start, self._local)]

    def true_days(self, start: datetime) -> list[StatedDay]:
        """Returns those that are a moment's day at the office, or in a zone that a true time names."""
        zones = (self._local, *(each.zone for each in self.true_times(start) if each.zone))
        days = [start.astimezone(each).date() for each in zones]
        days = [each for each in days if not self._weekdays or WEEKDAYS[each.weekday()] in self._weekdays]
        return [each for each in self.days if any(map(each.is_day, days))]


class StatedVisit(NamedTuple):
    """A day, a time or both, which a sentence gives as a visit's."""

    said: Mentions
    is_firm: bool  # it has a time of day, or says when the visit is

    def is_true_of(self, start: datetime) -> bool:
        """Whether one of its days is this moment's, and one of its times."""
        said = self.said
        return bool((said.true_days(start) or not said.days) and (said.true_times(start) or not said.times))

    def looks_back(self, today: date) -> bool:
        """Whether each of its days is today, or in the last half year."""
        recent = [today - timedelta(each) for each in range(RECENT_DAYS)]
        return all(any(map(each.is_day, recent)) for each in self.said.days)


class Sentence:
    """A sentence of a message."""

    def __init__(self, text: str, local: tzinfo) -> None:
        self.text = " ".join(text.split())
        self.all = Mentions(self.text.lower(), local)
        self.visits = []
        for phrase in visit_phrases(self.text):
            said = Mentions(phrase.text.lower(), local)
            if said.days or said.times:
                self.visits.append(StatedVisit(said, phrase.sets_a_time or bool(said.times)))
        if self.all.days and self.all.times and ONLY_A_DAY_AND_TIME.fullmatch(self.text):
            self.visits.append(StatedVisit(self.all, is_firm=True))

    @property
    def says_cancelled(self) -> bool:
        return SAYS_CANCELLED.search(self.text) is not None

    def is_only_of(self, start: datetime) -> bool:
        """Whether all its days and times are this moment's."""
        return (self.all.true_days(start), self.all.true_times(start)) == (self.all.days, self.all.times)


class Message:
    """A text that was sent to the patient."""

    def __init__(self, text: str, time_zone: str) -> None:
        self.text = " ".join(text[:MAX_CHARACTERS].lower().split())
        self._local = ZoneInfo(time_zone)
        found = (Sentence(each, self._local) for each in SENTENCE_END.split(text[:MAX_CHARACTERS]))
        self.sentences = [each for each in found if each.all.days or each.all.times]  # only those

    @property
    def visits(self) -> list[StatedVisit]:
        return [visit for each in self.sentences for visit in each.visits]

    @property
    def says_booked(self) -> bool:
        """Whether it speaks of a booking, other than in a question or a denial."""
        statements = re.sub(rf"[^.!?]*\?|{NOT_BOOKED}", "", self.text)
        return SAYS_BOOKED.search(statements) is not None

    @property
    def calls_it_off(self) -> bool:
        """Whether a sentence says only that the visit is cancelled."""
        return CALLS_IT_OFF.search(self.text) is not None

    @property
    def tells_of_a_change(self) -> bool:
        return CHANGE.search(self.text) is not None

    def tells_of(self, start: datetime) -> bool:
        """Whether it gives this day and this time as they are at the office."""
        local = start.astimezone(self._local)
        # "Your visit on Monday is cancelled, and moved to Tuesday" tells of Tuesday's.
        sentences = [each for each in self.sentences if not each.says_cancelled or len(each.all.days) > 1]
        days = (day for each in sentences for day in each.all.days)
        times = (time for each in sentences for time in each.all.true_times(start))
        has_day = any(each.is_day(local.date()) for each in days)
        return has_day and any(local.hour in each.hours for each in times)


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


def _days_in(text: str) -> Iterator[StatedDay]:
    for word in filter(DATE.fullmatch, words_of(text)):
        yield StatedDay(*map(int, word.split("-")))
    for pattern in DAYS_WITH_NO_FULL_YEAR:
        for found in re.finditer(pattern, text):
            month = found["month"]
            number = int(month) if month.isdigit() else MONTHS.index(month) + 1
            year = found.groupdict().get("year")
            if 1 <= number <= len(MONTHS):  # as "24/7" is not
                yield StatedDay(2000 + int(year) if year else None, number, int(found["day"]))
