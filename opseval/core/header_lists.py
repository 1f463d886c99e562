"""Reads the headers that are lists with parameters, such as Accept and Prefer."""

from typing import NamedTuple
from urllib.request import parse_http_list

MAX_MEMBERS = 100


class Member(NamedTuple):
    """One member of a list, such as `text/html;q=0.5` or `return=minimal`. All of it is in lower case."""

    name: str
    value: str
    parameters: dict[str, str]

    @property
    def weight(self) -> float:
        try:
            return float(self.parameters.get("q", 1))
        except ValueError:
            return 1


def members(header: str) -> list[Member]:
    """Returns a header's members, in order."""
    found = []
    for text in parse_http_list(header.lower())[:MAX_MEMBERS]:
        first, *others = map(_pair, text.split(";"))
        if first[0]:
            found.append(Member(*first, dict(others)))
    return found


def preference(header: str, name: str) -> str | None:
    """Returns what a Prefer header asks for. As RFC 7240 has it, only the first mention counts."""
    # Some clients part their preferences with semicolons.
    return next((each.value for each in members(header.replace(";", ",")) if each.name == name), None)


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip().strip('"')
