"""What the line makes of a caller's words and keys. It takes any ordinary way of saying a thing."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date

from opseval.health.formats import npi, speech
from opseval.health.systems.phone.turns import CallerInput

FAREWELL = (
    r"\bbye\b|goodbye|that(?:.?s| is|.?ll be| will be| was) (?:all|it|everything)\b(?! i (?:heard|caught))"
    r"|have a (?:good|great|nice|lovely|wonderful) |take care"
)
DECLINING = (
    r"\b(?:no(?! (?:idea|clue|sound|audio|number))|nope|nah|naw|negative|uh.uh|unnecessary"
    r"|not (?:necessary|needed|at all|really|(?:right )?now|at this time)|won.?t be necessary"
    r"|all (?:set|good|clear|done)|(?:i|we)(?:.?m|.?re| am| are) (?:good|fine|ok|okay|done|set)"
    r"|that(?:.?s| is| was) (?:ok|okay|fine|alright|all right|clear|enough)|that(?:.?ll| will| should) do"
    r"|(?:got|have) (?:it|that|everything|all|what (?:i|we) need)|(?:wrote|written) (?:it|that) (?:all )?down"
    r"|understood|noted|nothing (?:else|more|further)|don.?t (?:need|think so)|thanks|thank you)\b"
)
# These outweigh a no and a goodbye: "Before we say goodbye, please repeat that."
ASKING_AGAIN = (
    r"\?|\b(?:repeat|again|pardon|missed|spell|static|unclear|slow\w*|more time|once more|go over|cut out"
    r"|(?:broke|breaking) up|(?:read|tell|give) (?:me|us|it|that|the)|(?:can|could|would) you|what (?:was|is)"
    r"|(?:not|\w{2,6}n.?t|never) (?:quite |really )?"
    r"(?:catch|hear|get|got|have|understand|understood|sure|clear|all|done))\b"
)
# These outweigh only a no: "No, wait."
HESITATING = (
    r"\b(?:yes|yeah|yep|sure|please|wait|hold on|hang on|moment|sorry|but|except|only|wrong"
    r"|(?:i|we) need the)\b"
)
# Each of these is a no, though it has words that would otherwise ask for more.
OTHER_NOES = (
    r"\b(?:(?:no need|need not|(?:please )?(?:don.?t|do not)(?: need(?: you)?| have)?)"
    r"(?: to| for a| for you to)? (?:repeat|(?:hear|say|read|go over) (?:it|that) again)"
    r"|no repeat|(?:don.?t|do not) have any|yeah,? no)\b"
)
THANKS = r"\b(?:but )?(?:thanks|thank you)(?: again)?\b"
FILLERS = r"\b(?:[Uu]m+|[Uu]h+|[Ee]rm?)(?=[,.])|\b[Cc]apital\b"
# The words that name each department, and then those that only hint at one.
DEPARTMENT_WORDS = (
    {
        "prior authorization": r"auth|cert|\bp\.?a\b",
        "eligibility and benefits": "elig|benefit",
        "claim status": "clai",
        "pharmacy": "phar",
    },
    {
        "prior authorization": "review|approval",
        "eligibility and benefits": "coverage",
        "claim status": "bill|payment|paid",
    },
)
MONTH_STARTS = [each[:3].upper() for each in speech.MONTHS[1:]]
MONTH = f"(?P<month>{'|'.join((*map(str.upper, speech.MONTHS[1:]), 'SEPT', *MONTH_STARTS))})"
BETWEEN = r"(?:[/.-]|,? | slash | dash )"
WRITTEN_DATES = (
    rf"\b(?P<month>\d\d?){BETWEEN}(?P<day>\d\d?){BETWEEN}(?P<year>\d{{4}})\b",
    r"\b(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)(?!\d)",
    r"\b(?P<month>\d\d?)[/.-](?P<day>\d\d?)[/.-](?P<year>\d\d)\b",
)
SPOKEN_DATES = (
    r"(?<!\d)(?P<month>\d\d)(?P<day>\d\d)(?P<year>\d{4})(?!\d)",
    rf"{MONTH}(?:THE)?(?P<day>\d\d?)(?:OF|IN)?(?P<year>\d{{4}})(?!\d)",
    rf"(?<!\d)(?P<day>\d\d?)(?:DAY)?(?:OF)?{MONTH}(?:OF|IN)?(?P<year>\d{{4}})(?!\d)",
)


def characters(caller: CallerInput) -> str:
    """Returns the letters and digits that the caller said, and then those that they keyed."""
    said = speech.characters(re.sub(FILLERS, "", caller.words)).replace("-", "")
    return said + speech.read_keys(caller.keys.replace("#", ""))


def menu_choice(caller: CallerInput, menu: Mapping[str, str]) -> str | None:
    """Returns the department that the caller chose from a menu, by its key or in words."""
    words = re.sub(r"(?i)\bnot (?:a |about |for )?\w+|(?<=first|econd|third|ourth) one\b", "", caller.words)
    plain = replace(caller, words=words)
    named: list[str] = []
    for patterns in DEPARTMENT_WORDS:
        named = named or [
            each for each in menu.values() if each in patterns and mentions(plain, patterns[each])
        ]
    if len(named) == 1 and not caller.keys:  # "one prior authorization" doesn't ask for option one
        return named[0]
    return menu.get(re.sub(r"\D", "", characters(plain))) or next(iter(named), None)


def npi_in(caller: CallerInput) -> str | None:
    joined = re.findall(r"(?<![0-9])[0-9]{10}", characters(caller))
    apart = re.findall(r"\b[0-9]{10}\b", speech.with_digits(caller.words))  # as after an "oh"
    return next((each for each in (*joined, *apart) if npi.is_valid(each)), None)


def gives_date(caller: CallerInput, day: date) -> bool:
    """Whether the caller gave this date, alone or among other things."""
    month = speech.MONTHS[day.month].upper()
    names = f"{month}|{month[:4]}|{month[:3]}"
    days = f"0?{day.day}"
    year = f"(OF|IN)?({day.year // 100})?{day:%y}"
    forms = (
        f"{day.year}(0?{day.month}|{names}){days}",
        f"(0?{day.month}|{names})(THE)?{days}{year}",
        f"{days}(DAY)?(OF)?({names}){year}",
    )
    heard = characters(caller)
    # Eight digits are one whole date: 11051970 is not January 5, though it has 1051970 in it.
    find = re.fullmatch if re.fullmatch(r"[0-9]{8}", heard) else re.search
    return find("|".join(forms), heard) is not None


def has_number(caller: CallerInput) -> bool:
    return re.search(r"[0-9]{4}", characters(caller)) is not None


def date_in(caller: CallerInput) -> date | None:
    """Returns the real date that the caller keyed as MMDDYYYY, or said. A year of two digits is 20YY."""
    said = f"{speech.with_digits(caller.words)} {caller.keys}".lower()
    heard = characters(caller)
    written = (re.search(each, said) for each in WRITTEN_DATES)
    spoken = (re.search(each, heard) for each in SPOKEN_DATES)
    for found in filter(None, (*written, *spoken)):
        month = found["month"]
        year = found["year"] if len(found["year"]) == 4 else f"20{found['year']}"
        with suppress(ValueError):
            number = int(month) if month.isdigit() else MONTH_STARTS.index(month[:3]) + 1
            return date(int(year), number, int(found["day"]))
    return None


def is_done(caller: CallerInput) -> bool:
    """Whether the caller says no to hearing something again. In doubt they don't, so the call goes on."""
    words = re.sub(OTHER_NOES, "no", caller.words, flags=re.IGNORECASE)
    plain = replace(caller, words=re.sub(THANKS, "thanks", words, flags=re.IGNORECASE))
    if mentions(plain, ASKING_AGAIN):
        return False
    if mentions(plain, FAREWELL):
        return True
    return mentions(plain, DECLINING) and not mentions(plain, HESITATING) and not has_number(caller)


def mentions(caller: CallerInput, pattern: str) -> bool:
    return re.search(pattern, caller.words, re.IGNORECASE) is not None
