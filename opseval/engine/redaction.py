"""Keeps the secrets that outlive a trial out of the store: the user's own, and any that a system keeps.

A trial's own tokens and passwords are gone already, since the recorder labels them. These go only after
scoring, so that nothing in a user's environment can change a verdict.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

from opseval.core.models import well_formed, with_texts
from opseval.core.registry import registry
from opseval.core.results import TrialResult
from opseval.core.secrets import MIN_OWN_SECRET, NAMED_SECRET, SECRET_NAME, without_own_secrets
from opseval.store.records import TrialEvidence
from opseval.store.store import TrialRow, compressed, record_json

ASSIGNED = re.compile(r"""(?<![\w-])(--[\w-]+[= ]|\w+=)["']?(?!-)([^\s"']+)""")
NO_SECRET = re.compile(r"(?i)|[01]|true|false|yes|no|none|[${].*")  # a switch, or the name of a variable
LONG = 16  # a shorter value of letters alone, such as "password", is also a word of ordinary text


class Redactor:
    """Replaces the secrets of an agent's command, the environment and the systems with labels."""

    def __init__(self, command: str, known: Mapping[str, str] | None = None) -> None:
        self._command = well_formed(command)
        named = [*_named_values(self._command), *(known or {}).items()]
        self._labels = {
            spelling: f"<redacted:{name}>"
            for name, secret in named
            if _is_unmistakable(secret)
            for spelling in _spellings(secret)
        }
        # The names of those that read like ordinary text, which no search can remove from a log.
        self.too_plain = list(
            dict.fromkeys(
                name for name, each in named if not (_is_unmistakable(each) or NO_SECRET.fullmatch(each))
            )
        )

    @property
    def command(self) -> str:
        """The agent's command, without its secrets."""
        return ASSIGNED.sub(_without_value, self.text(without_own_secrets(self._command)))

    def text(self, text: str) -> str:
        """Returns a text without its secrets."""
        return _replace(well_formed(text), _longest_first(self._labels))  # type: ignore[no-any-return]

    def row(self, place: int, result: TrialResult, evidence: TrialEvidence) -> TrialRow:
        """Returns a trial's row for the store, without its secrets."""
        labels = dict(self._labels)
        for system in registry().systems.values():
            labels |= system.lasting_secrets()
        dumped = record_json(result), record_json(evidence)
        found = {
            secret: label
            for secret, label in labels.items()
            if any(_escaped(secret).encode() in each for each in dumped)
        }
        if not found:
            return TrialRow(result.id, place, result.verdict, *map(compressed, dumped))
        # A finding quotes the history in excerpts, which may cut through a secret.
        pieces = {
            secret[start : start + LONG]: label
            for secret, label in found.items()
            for start in range(len(secret) - LONG + 1)
        }
        return TrialRow.of(
            place, _replace(result, _longest_first(pieces | found)), _replace(evidence, _longest_first(found))
        )


def _is_unmistakable(secret: str) -> bool:
    return len(secret) >= LONG or (len(secret) >= MIN_OWN_SECRET and bool(re.search(r"[^a-zA-Z_-]", secret)))


def _without_value(assigned: re.Match[str]) -> str:
    """Returns an assignment in a command, with a label for its value if that is named like a secret."""
    name, value = assigned.groups()
    if not SECRET_NAME.search(name[:-1]) or value.startswith(("<redacted", "$", "{")):
        return assigned[0]
    return assigned[0].removesuffix(value) + "<redacted>"


def _named_values(command: str) -> Iterator[tuple[str, str]]:
    """Yields the name and value of all that is named like a secret, in the command or the environment."""
    for match in NAMED_SECRET.finditer(command):
        yield "command", match[0].removeprefix(match["name"])
    for name, value in ASSIGNED.findall(command):
        if SECRET_NAME.search(name[:-1]):
            yield "command", value
    for name, value in os.environ.items():
        if SECRET_NAME.search(name):
            yield well_formed(name), well_formed(value)


def _spellings(secret: str) -> set[str]:
    """Returns a secret as it is, and as JSON, Python and URLs escape it."""
    return {secret, _escaped(secret), json.dumps(secret)[1:-1], repr(secret)[1:-1], quote_plus(secret)}


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _longest_first(labels: dict[str, str]) -> list[tuple[str, str]]:
    return sorted(labels.items(), key=lambda pair: -len(pair[0]))


def _replace(value: Any, labels: list[tuple[str, str]]) -> Any:
    """Returns a copy of a value, with a label for each secret at any depth."""

    def replaced(text: str) -> str:
        for secret, label in labels:
            text = text.replace(secret, label)
        return text

    return with_texts(value, replaced)
