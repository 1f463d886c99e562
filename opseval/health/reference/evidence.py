"""What the handbook says of a therapy: how its order is coded and counted, and where each answer is."""

import re
from functools import lru_cache
from typing import NamedTuple

from opseval.health.formats.fhir import names
from opseval.health.reference.handbook_tables import table_under

# How the handbook names the part of a resource that is an answer.
VALUE = "The latest value, in"  # its unit follows
RESULT = "The latest result"
DATE = "The date of the latest"
EXISTS = "Yes if there is one"
FIRST_DAY = "The first day of its period"
LAST_DAY = "The last day of its period"
ONSET = "The day of its onset"


class Source(NamedTuple):
    """Where the chart has one answer."""

    resource_type: str
    system: str
    code: str
    name: str
    part: str
    unit: str


class TherapyRules(NamedTuple):
    """The handbook's rules for one therapy."""

    service_system: str
    sources: dict[str, Source]  # by question
    weight: str | None  # the question whose answer a dose rests on
    vial_mg: float
    unit_mg: float


@lru_cache(maxsize=16)
def rules_in(handbook: str) -> TherapyRules:
    fields = {row[0]: row[1] for row in table_under("What to request", handbook)}
    sources = {}
    for question, resource_type, coding, name, part in table_under(
        "Where the chart has each answer", handbook
    ):
        system, code = coding.split()
        unit = part.removeprefix(VALUE).partition(", to within")[0].strip() if part.startswith(VALUE) else ""
        sources[question.strip("`")] = Source(
            resource_type, _uri(system), code, name, VALUE if unit else part, unit
        )
    weight = re.search(r"weight in kg \(`(\w+)`", fields["Units"])
    sizes = re.search(r"whole (\S+) mg vials. One unit is (\S+) mg", fields["Units"])
    vial_mg, unit_mg = map(float, sizes.groups()) if sizes else (1, 1)
    service_system = _uri(fields["Service code"].split()[2])
    return TherapyRules(service_system, sources, weight[1] if weight else None, vial_mg, unit_mg)


def _uri(system: str) -> str:
    return names.CODE_SYSTEMS.get(system, system)
