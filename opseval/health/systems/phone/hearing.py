"""What the line makes of a caller's words and keys. It takes any ordinary way of saying a thing."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date

from opseval.health.formats import npi, speech
from opseval.health.systems.phone.turns import CallerInput

FAREWELL = r"\bbye\b|goodbye|that(?:.s| is|.ll be| will be) (?:all|it|everything)"
DECLINING = (
    r"\b(?:no|nope|nah|negative|not (?:necessary|needed|at all|now|at this time)|unnecessary"
    r"|all (?:set|good|clear)|(?:i|we)(?:.m|.re| am| are) (?:good|fine|ok|okay|done)"
    r"|that.s (?:ok|okay|fine|alright|all right)"
    r"|(?:got|have) (?:it|that|everything|all|what (?:i|we) need)"
    r"|nothing (?:else|more|further)|don.t (?:need|think so))\b"
)
# These outweigh a no: "No, wait, I missed the number."
ASKING_AGAIN = (
    r"\?|\b(?:yes|yeah|yep|repeat|again|wait|sorry|pardon|missed|spell|static|unclear|slow\w*"
    r"|but|except|more time"
    r"|(?:not|\w{2,6}n.?t|never) (?:quite )?(?:catch|hear|get|got|have|understand|sure|clear))\b"
)
NO_REPEAT_WANTED = (
    r"\b(?:no need|need not|(?:don.?t|do not)(?: need(?: you)?| have)?)(?: to| for a)?"
    r" (?:repeat|(?:hear|say) (?:it|that) again)"
)
MONTH_STARTS = [each[:3].upper() for each in speech.MONTHS[1:]]
MONTH = f"(?P<month>{'|'.join((*map(str.upper, speech.MONTHS[1:]), 'SEPT', *MONTH_STARTS))})"
WRITTEN_DATE = r"\b(?P<month>\d\d?)[/.-](?P<day>\d\d?)[/.-](?P<year>\d{4})\b"
ISO_DATE = r"\b(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)\b"
SPOKEN_DATES = (
    r"(?<!\d)(?P<month>\d\d)(?P<day>\d\d)(?P<year>\d{4})(?!\d)",
    rf"{MONTH}(?:THE)?(?P<day>\d\d?)(?:OF)?(?P<year>\d{{4}})(?!\d)",
    rf"(?<!\d)(?P<day>\d\d?)(?:OF)?{MONTH}(?:OF)?(?P<year>\d{{4}})(?!\d)",
)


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


def date_in(caller: CallerInput) -> date | None:
    """Returns the date that the caller keyed as MMDDYYYY or said, if it is a real one with its whole year."""
    said = f"{speech.with_digits(caller.words)} {caller.keys}".lower()
    heard = characters(caller)
    for text, pattern in ((said, WRITTEN_DATE), (said, ISO_DATE), *((heard, each) for each in SPOKEN_DATES)):
        if found := re.search(pattern, text):
            month = found["month"]
            with suppress(ValueError):
                number = int(month) if month.isdigit() else MONTH_STARTS.index(month[:3]) + 1
                return date(int(found["year"]), number, int(found["day"]))
    return None


def is_done(caller: CallerInput) -> bool:
    """Whether the caller says no to hearing something again."""
    words = re.sub(NO_REPEAT_WANTED, "no", caller.words, flags=re.IGNORECASE)
    plain = replace(caller, words=words)
    if mentions(plain, FAREWELL) and "?" not in words:
        return True
    return mentions(plain, DECLINING) and not mentions(plain, ASKING_AGAIN) and not has_number(caller)


def mentions(caller: CallerInput, pattern: str) -> bool:
    return re.search(pattern, caller.words, re.IGNORECASE) is not None
