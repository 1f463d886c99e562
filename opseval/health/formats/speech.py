"""Numbers, dates and identifiers as they are spoken on a phone line, and as they are keyed in."""

import re
from calendar import month_name
from datetime import date

ONES = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
TENS = dict(
    zip(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"),
        range(20, 100, 10),
        strict=True,
    )
)
IRREGULAR = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
ALPHABET = (
    *("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet", "kilo"),
    *("lima", "mike", "november", "oscar", "papa", "quebec", "romeo", "sierra", "tango", "uniform"),
    *("victor", "whiskey", "x-ray", "yankee", "zulu"),
)
LETTER_NAMES = {"zee": "z", "zed": "z", "cue": "q", "queue": "q", "ex": "x", "slash": ""}
KEYS = {"2": "ABC", "3": "DEF", "4": "GHI", "5": "JKL", "6": "MNO", "7": "PQRS", "8": "TUV", "9": "WXYZ"}
KEYED = {letter: f"*{key}{place}" for key, letters in KEYS.items() for place, letter in enumerate(letters, 1)}
MONTHS = list(month_name)


def _ordinal(word: str) -> str:
    return IRREGULAR.get(word) or re.sub("y$", "ie", word) + "th"


CARDINALS = {word: value for value, word in enumerate(ONES)} | TENS
VALUES = (
    CARDINALS
    | {_ordinal(word): value for word, value in CARDINALS.items()}
    | {"oh": 0, "hundred": 100, "thousand": 1000}
)
_WORD = rf"\b(?:{'|'.join(VALUES)})\b"
RUN = re.compile(
    rf"{_WORD}(?:(?:(?<=hundred) and |(?<=thousand) and |[ -]){_WORD})*", re.IGNORECASE | re.ASCII
)


def say_number(number: int) -> str:
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            count, rest = divmod(number, size)
            spoken = f"{say_number(count)} {name}"
            return f"{spoken} {say_number(rest)}" if rest else spoken
    if number < 20:
        return ONES[number]
    return list(TENS)[number // 10 - 2] + (f"-{ONES[number % 10]}" if number % 10 else "")


def say_date(day: date) -> str:
    ordinal = re.sub(r"\w+$", lambda last: _ordinal(last[0]), say_number(day.day))
    return f"{MONTHS[day.month]} {ordinal}, {say_number(day.year)}"


def spell(identifier: str) -> str:
    """Returns an identifier spelled out, such as "P as in papa, A as in alpha, dash, four two"."""
    spoken = []
    for part in re.findall(r"[0-9]+|.", identifier.upper()):
        if part.isdigit():
            spoken.append(" ".join(ONES[int(digit)] for digit in part))
        elif part == "-":
            spoken.append("dash")
        else:
            spoken.append(f"{part} as in {ALPHABET[ord(part) - ord('A')]}")
    return ", ".join(spoken)


def with_digits(text: str) -> str:
    """Returns the text with its number words as digits: "one two" is 12, and so is "twelve"."""
    text = re.sub(r"(?i)\bniner\b", "nine", text)
    text = re.sub(rf"(?ia)({_WORD}|\b[0-9])((?: o\b(?! as in| for| like))+)", _as_zeros, text)
    text = re.sub(rf"(?ia)\b(double|triple) ({_WORD}|[0-9]\b)", _repeated, text)
    return RUN.sub(lambda run: _digits(re.findall(r"\w+", run[0].lower())), text)


def characters(text: str) -> str:
    """Returns a text's letters, digits and spoken dashes in upper case. What was spelled out is joined."""
    text = re.sub(
        r"\b(?:as in|for|like) (?:x-ray|[a-z]+)\b(?<=[a-z])", _unless_spelling, with_digits(text).lower()
    )
    text = re.sub(
        rf"\b(?:{'|'.join(word for word in ALPHABET if word != 'november')})\b", lambda word: word[0][0], text
    )
    text = re.sub(rf"\b(?:{'|'.join(LETTER_NAMES)})\b", lambda word: LETTER_NAMES[word[0]], text)
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[\W_]", lambda found: " " if found[0] == " " else "", text)
    return re.sub(r"\bdash\b", "-", text).replace(" ", "").upper()


def key_in(text: str) -> str:
    """Returns the keys to press for a text: A is *21, the first letter on the key 2."""
    return "".join(KEYED.get(each, each) for each in text.upper())


def read_keys(keys: str) -> str:
    """Returns the text that `key_in` gives these keys for."""
    letters = {keyed: letter for letter, keyed in KEYED.items()}
    return re.sub(r"\*[0-9]{2}", lambda found: letters.get(found[0], "?"), keys)


def _as_zeros(found: re.Match[str]) -> str:
    """Returns a number with each letter O that follows it as "oh"."""
    return found[1] + " oh" * found[2].count(" ")


def _repeated(found: re.Match[str]) -> str:
    return " ".join([found[2]] * (2 if found[1].lower() == "double" else 3))


def _unless_spelling(found: re.Match[str]) -> str:
    """Drops the "as in Zulu" of "Z as in Zulu"."""
    before = found.string[: found.start()]
    word = found[0].split()[-1]
    return "" if re.search(rf"\b{word[0]}\W+$", before[-5:]) else found[0]


def _digits(words: list[str]) -> str:
    """Returns the digits of a run of number words, which may be several numbers in a row."""
    digits = ""
    number = None
    room = 0  # a word below this belongs to the same number
    for word in words:
        if word == "and":
            continue
        value = VALUES[word]
        if value >= 100:
            thousands, rest = divmod(number or 1, 1000)
            number = thousands * 1000 + (rest or 1) * value
            room = value
            continue
        if number is None:
            number = value
        elif 0 < value < room:
            number += value
        else:
            digits += str(number)
            number = value
        room = 10 if word in TENS else 0
    return f"{digits}{number}"
