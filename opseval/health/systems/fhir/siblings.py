"""How the entries of a transaction name each other, by `fullUrl`, before each has an id."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from opseval.core.http import Parameters, parse_parameters
from opseval.health.formats.fhir.outcome import SearchBudget
from opseval.health.systems.fhir.interactions import Interaction

LINK_KEYS = ("reference", "url", "uri", "valueUri", "valueUrl")
LINK_IN_NARRATIVE = re.compile(r"""(\b(?:href|src)=["'])([^"']{1,2048})""")
CONDITIONAL_REFERENCE = re.compile(r"([A-Za-z]+\?)(.+)")


def spellings(entry: Any) -> tuple[str, ...]:
    """Returns the names of an entry. A sibling may refer to an absolute fullUrl by its last two steps."""
    full_url = entry.get("fullUrl")
    return (full_url, "/".join(full_url.split("/")[-2:])) if isinstance(full_url, str) else ()


def named_in_condition(interaction: Interaction) -> set[str]:
    """Returns each value of a write's condition, any of which may be a sibling's name."""
    return {value for _, text in interaction.condition or () for value in text.split(",")}


class Siblings:
    """What each entry's names have come to stand for."""

    def __init__(self, effort: SearchBudget) -> None:
        self._effort = effort
        self._references: dict[str, str] = {}

    def add(self, entry: Any, reference: str) -> None:
        self._references |= dict.fromkeys(spellings(entry), reference)

    def in_searches(self, interaction: Interaction) -> Interaction:
        """Returns an interaction with references in place of the names in its query and its condition."""
        headers = dict(interaction.headers)
        if interaction.kind == "create" and interaction.condition:
            headers["if-none-exist"] = urlencode(self._in_query(interaction.condition))
        return replace(interaction, parameters=self._in_query(interaction.parameters), headers=headers)

    def in_body(self, node: Any, key: str = "") -> Any:
        """Returns a copy of a resource, with a reference in place of each link to an entry."""
        self._effort.spend(1)
        if isinstance(node, list):
            return [self.in_body(each, key) for each in node]
        if isinstance(node, dict):
            return {name: self.in_body(each, name) for name, each in node.items()}
        if not isinstance(node, str):
            return node
        if key == "div":
            return LINK_IN_NARRATIVE.sub(lambda link: link[1] + self._references.get(link[2], link[2]), node)
        if key == "reference" and (condition := CONDITIONAL_REFERENCE.fullmatch(node)):
            return condition[1] + urlencode(self._in_query(parse_parameters(condition[2])))
        return self._references.get(node, node) if key in LINK_KEYS else node

    def _in_query(self, parameters: Parameters) -> Parameters:
        # A client may also use an entry's UUID as its identifier, and that stays as it is.
        return [(name, text if "identifier" in name else self._in_list(text)) for name, text in parameters]

    def _in_list(self, text: str) -> str:
        return ",".join(self._references.get(each, each) for each in text.split(","))
