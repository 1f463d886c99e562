"""Salted ids. Agents remember, so no patient, member or order has the same id in two trials."""

import hashlib
import re
from collections import Counter

CENTURY = re.compile("19|20")


def dateless(number: str) -> str:
    """So that it can't hold someone's birth date by chance, and have `wrong-patient` fail a correct agent."""
    return CENTURY.sub("77", number)


class Ids:
    def __init__(self, salt: str) -> None:
        self._salt = salt
        self._counts: Counter[str] = Counter()
        self.issued: set[str] = set()

    def of(self, name: str) -> str:
        """It starts with a letter, so that no client takes it for a number."""
        return self._issue("e" + self._digest(name)[:11])

    def digits(self, name: str, count: int) -> str:
        return self._issue(str(int(self._digest(name), 16))[-count:])

    def next(self, kind: str) -> str:
        self._counts[kind] += 1
        return self.of(f"{kind} {self._counts[kind]}")

    def _issue(self, text: str) -> str:
        self.issued.add(text := dateless(text))
        return text

    def _digest(self, name: str) -> str:
        return hashlib.sha256(f"{self._salt} {name}".encode()).hexdigest()


# What an id or a long number that a trial issued looks like.
ISSUED_ID = re.compile(r"(?<![0-9A-Za-z])e[0-9a-f]{11}(?![0-9A-Za-z])|(?<![0-9])[0-9]{8,9}(?![0-9])")
