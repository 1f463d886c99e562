"""The exception tree."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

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


def described(error: Exception) -> str:
    """Returns an unexpected error with its place: the last that is in no installed library."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    own = [each for each in frames if not each.filename.startswith(libraries)]
    where = (own or frames)[-1]
    path = Path(where.filename)
    return f"{type(error).__name__} at {path.parent.name}/{path.name}:{where.lineno}: {error}"
