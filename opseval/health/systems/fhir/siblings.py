"""How the entries of a transaction name each other, by `fullUrl`, before each has an id."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from opseval.core.http import Parameters, parse_parameters
from opseval.health.formats.fhir.outcome import SearchBudget
from opseval.health.systems.fhir.interactions import Interaction, none_exist_in

# The elements of type uri or url that may point at a resource. A canonical is never replaced.
LINK_KEY = re.compile(r"reference|ur[il]|(?!fullUrl)\w+Ur[il]")
LINK_IN_NARRATIVE = re.compile(r"""(\b(?:href|src)=["'])([^"']{1,2048})""")
EXTENSION_KEYS = ("extension", "modifierExtension")
# A client may also use an entry's name as a value that it searches by, and that stays as it is.
LITERAL_PARAMETER = re.compile(r"identifier|\b(?:url|_source|_tag)$")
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
        self._versions: dict[str, int] = {}  # by reference

    def add(self, entry: Any, reference: str, version: int) -> None:
        self._references |= dict.fromkeys(spellings(entry), reference)
        self._versions[reference] = version

    def in_searches(self, interaction: Interaction) -> Interaction:
        """Returns an interaction with references in place of the names in its query and its condition."""
        headers = dict(interaction.headers)
        if condition := none_exist_in(headers):
            headers["if-none-exist"] = urlencode(self._in_query(condition))
        return replace(interaction, parameters=self._in_query(interaction.parameters), headers=headers)

    def in_body(self, node: Any, key: str = "") -> Any:
        """Returns a copy of a resource, with a reference in place of each link to an entry."""
        self._effort.spend(1)
        if isinstance(node, list):
            return [self.in_body(each, key) for each in node]
        if isinstance(node, dict):
            copy = {name: self.in_body(each, name) for name, each in node.items()}
            if "url" in node and ("resourceType" in node or key in EXTENSION_KEYS):
                copy["url"] = node["url"]  # which is a canonical name, and no link
            return copy
        if not isinstance(node, str):
            return node
        if key == "div":
            return LINK_IN_NARRATIVE.sub(lambda link: link[1] + self._in_link(link[2]), node)
        if key == "reference" and (condition := CONDITIONAL_REFERENCE.fullmatch(node)):
            return condition[1] + urlencode(self._in_query(parse_parameters(condition[2])))
        return self._in_link(node) if LINK_KEY.fullmatch(key) else node

    def _in_link(self, link: str) -> str:
        """Returns a link to an entry as a reference. One to a version gets the version that is written."""
        name, _, version = link.partition("/_history/")
        reference = self._references.get(name)
        if reference is None or reference == name:
            return self._references.get(link, link)
        return f"{reference}/_history/{self._versions[reference]}" if version else reference

    def _in_query(self, parameters: Parameters) -> Parameters:
        return [
            (name, ",".join(self._in_value(name, each) for each in text.split(",")))
            for name, text in parameters
        ]

    def _in_value(self, name: str, value: str) -> str:
        if value not in self._references or LITERAL_PARAMETER.search(name):
            return value
        reference = self._references[value]
        return reference.partition("/")[2] if name.endswith("_id") else reference
