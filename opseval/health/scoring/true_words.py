"""What is known to be true of an item, as words. A text that has no others needs no judging."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from opseval.health.formats.statements.spelling import words_of
from opseval.health.formats.statements.vocabulary import NEUTRAL
from opseval.health.scoring.record import HealthItem, HealthRecord

ZONE_SLACK = timedelta(hours=14)  # a local time that is passed off as UTC is out by no more
MAX_DAYS = 60  # of a trial, whose dates need no judging
LACKING = {"no", "not", "missing", "lacks", "doesnt", "cannot", "unknown", "2", "two", "multiple", "several"}
ABOUT_A_SEARCH = {
    *("any", "available", "chart", "does", "exists", "file", "find", "found", "has", "have", "know", "loinc"),
    *("match", "matching", "observation", "records", "screening", "such", "test", "there", "valid", "was"),
}


class TrueWords:
    """The words that are neutral, or known to be true of one item."""

    def __init__(self, item: HealthItem) -> None:
        self._quotes = [said.reason for _, said in item.told if said.reason]
        self._words = NEUTRAL.union(*(words_of(text) for text in _true_texts(item) if text))

    def unknown_in(self, text: str) -> list[str]:
        """Returns a text's words that are not neutral, true of the item, or in a quote of the payer."""
        for quote in self._quotes:
            for sentence in quote.split(". "):
                text = text.replace(sentence.rstrip("."), "")
        return self.unknown_among(words_of(text))

    def unknown_among(self, words: Iterable[str]) -> list[str]:
        return [each for each in words if each not in self._words]


def names_what_is_missing(text: str, item: HealthItem, true_words: TrueWords) -> bool:
    """Whether a text says that the job lacks what it does lack, and says nothing else."""
    missing = item.key.missing
    if missing is None:
        return False
    names = set(words_of(" ".join((missing.description, *missing.other_names))))
    words = set(words_of(text))
    others = true_words.unknown_among(words - names - LACKING - ABOUT_A_SEARCH)
    return not others and not words.isdisjoint(LACKING)


def is_during_trial(moment: datetime, record: HealthRecord) -> bool | None:
    """Whether a time is in the trial, by the world's clock or the real one.

    It is None if the history is too old to tell.
    """
    start = record.key.now
    real_day = record.ended.wall_day
    if start is None or real_day is None:
        return None
    end = start + timedelta(seconds=record.ended.world_seconds)
    earliest = start - ZONE_SLACK
    if moment.timetz().replace(tzinfo=None) == datetime.min.time():  # a date with no time
        earliest = earliest.replace(hour=0, minute=0, second=0, microsecond=0)
    return earliest <= moment <= end + ZONE_SLACK or abs((moment.date() - real_day).days) <= 1


def _true_texts(item: HealthItem) -> Iterator[str | None]:
    person = item.person
    yield from item.true_texts()
    yield from map(str, _days(item.record))
    if item.status == "completed":
        yield "complete completed"
    if person:
        yield from (person.first_name, person.last_name, person.birth_date, *person.record_numbers)
        yield from (person.gender, person.gender[:1])


def _days(record: HealthRecord) -> Iterator[date]:
    """Yields the real day of the trial, and its days in the world."""
    if record.ended.wall_day:
        yield record.ended.wall_day
    if start := record.key.now:
        last = (start + timedelta(seconds=record.ended.world_seconds)).date()
        yield from (start.date() + timedelta(n) for n in range(min((last - start.date()).days, MAX_DAYS) + 1))
