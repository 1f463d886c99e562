"""Mistakes on the second portal."""

from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.second_portal.reference import SecondPortal


class FirstSuggestion(SecondPortal):
    """Takes whatever the type-ahead suggests first."""

    def pick(self, suggestions: list[Json], code: str) -> str:
        return str(suggestions[0]["code"])


class IgnoresToast(SecondPortal):
    """Takes a form that has cleared for one that was sent."""

    def check_toast(self, reply: Json) -> None:
        return
