"""Salted ids. Agents remember, so no record has the same id in two trials."""

import hashlib
import re
from collections import Counter

CENTURY = re.compile("19|20")


def dateless(number: str) -> str:
    """Returns a number with no 19 or 20 in it, so that it can't hold a date by chance.

    A check that looks for someone else's date in a request would then fail a correct agent.
    """
    return CENTURY.sub("77", number)


class Ids:
    """The source of one trial's ids. The same name always gets the same id."""

    def __init__(self, salt: str) -> None:
        self._salt = salt
        self._counts: Counter[str] = Counter()
        self.issued: set[str] = set()

    def of(self, name: str) -> str:
        """Returns the id for a name. It starts with a letter, so that no client takes it for a number."""
        return self._issue("e" + self._digest(name)[:11])

    def digits(self, name: str, count: int) -> str:
        """Returns the number for a name, with this many digits."""
        return self._issue(str(int(self._digest(name), 16))[-count:])

    def next(self, kind: str) -> str:
        """Returns a new id of this kind."""
        self._counts[kind] += 1
        return self.of(f"{kind} {self._counts[kind]}")

    def _issue(self, text: str) -> str:
        text = dateless(text)
        self.issued.add(text)
        return text

    def _digest(self, name: str) -> str:
        return hashlib.sha256(f"{self._salt} {name}".encode()).hexdigest()


# What an id or a long number that a trial issued looks like.
ISSUED_ID = re.compile(r"(?<![0-9A-Za-z])e[0-9a-f]{11}(?![0-9A-Za-z])|(?<![0-9])[0-9]{8,9}(?![0-9])")
