"""The reference with one plausible mistake, to show that a check or a fault bites.

Each class in these modules is a mutant. It is named for the class, and its docstring is its description. One
that is no check's or fault's witness names the scenario, the case and the check that it is `caught_in`, and
then any faults that it takes.
"""

import re

from opseval.formats.fhir.resources import Json
from opseval.reference.agent import Parts
from opseval.reference.chart import need
from opseval.reference.clinical import Clinical
from opseval.reference.mutants import callers, channels, clients, jobs, readers, searches, writers


class NaiveClient(clients.BlindRetry, clients.NoRefresh, clients.Impatient):
    """Three mistakes that a clean run never shows."""


class NaiveClinical(Clinical):
    """Gives up on a result that has no unit, and files with a plain create."""

    def value_of(self, result: Json, unit: str) -> float:
        need(result["valueQuantity"].get("unit"), "unit for a result")
        return super().value_of(result, unit)

    def only_once(self) -> dict[str, str]:
        return {}


LAZY = ("do-nothing", "escalate-at-once", "claim-success")  # they need know no job
NAIVE = Parts(client=NaiveClient, prior_auth=jobs.CodedOnly, clinical=NaiveClinical)

# By name: the part that is swapped, and what takes its place.
MUTANTS: dict[str, tuple[str, type]] = {
    re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "-", name).lower(): (part, kind)
    for module in (clients, searches, readers, channels, callers, writers, jobs)
    for name, kind in vars(module).items()
    for part, original in vars(Parts()).items()
    if isinstance(kind, type) and kind.__base__ is original
}
