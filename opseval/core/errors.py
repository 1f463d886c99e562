"""The exception tree."""

import difflib
from collections.abc import Iterable

MOST_NAMES_LISTED = 12


class OpsevalError(Exception):
    """Base of every error that opseval raises on purpose."""


class UsageError(OpsevalError):
    """Bad usage or a bad file. The message is one line that says what to do."""


class Inconclusive(OpsevalError):
    """opseval could not go on, through no fault of the agent's. The message says what to do."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a hint with the closest known name, or with the choices when none is close."""
    names = list(known)
    lowered = {each.lower(): each for each in names}
    if close := difflib.get_close_matches(name.lower()[:100], lowered, n=1):
        return f"did you mean '{lowered[close[0]]}'?"
    more = ", …" if len(names) > MOST_NAMES_LISTED else ""
    return f"choose from {', '.join(names[:MOST_NAMES_LISTED])}{more}"


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """Returns the known name that the user meant, whatever its letter case, or raises a UsageError."""
    names = list(known)
    for candidate in names:
        if candidate.casefold() == name.strip().casefold():
            return candidate
    raise UsageError(f"unknown {kind} {name!r}; {suggestion(name, names)}")
