"""Many patients' resources, built once and shared by every trial. Nothing ever changes it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from opseval.health.formats.fhir.resources import Json, subject_of
from opseval.health.formats.fhir.search import EVERYTHING, Scope


class Cohort:
    """Resources, indexed by id, by patient and by code."""

    def __init__(self, resources: Iterable[Json] = ()) -> None:
        self._by_id: dict[str, dict[str, Json]] = defaultdict(dict)
        self._by_patient: dict[tuple[str, str], list[Json]] = defaultdict(list)
        self._by_code: dict[tuple[str, str], list[Json]] = defaultdict(list)  # Observations alone
        self._identified: dict[str, list[Json]] = defaultdict(list)
        for resource in resources:
            kind = resource["resourceType"]
            patient = (subject_of(resource) or "").rpartition("/")[2]
            self._by_id[kind][resource["id"]] = resource
            self._by_patient[kind, patient].append(resource)
            if "identifier" in resource or "masterIdentifier" in resource:
                self._identified[kind].append(resource)
            if kind == "Observation":
                for code in {each.get("code") for each in resource["code"].get("coding", ())}:
                    self._by_code[patient, code].append(resource)

    def __len__(self) -> int:
        return sum(map(len, self._by_id.values()))

    def get(self, reference: str) -> Json | None:
        kind, _, resource_id = reference.partition("/")
        return self._by_id.get(kind, {}).get(resource_id)

    def of_type(self, resource_type: str, scope: Scope = EVERYTHING) -> Iterable[Json]:
        """Returns the resources of a type that may be in the scope, from the index that fits it best."""
        if scope.ids is not None:
            return filter(None, map(self._by_id.get(resource_type, {}).get, scope.ids))
        if scope.patients is None and scope.has_identifier:
            return self._identified.get(resource_type, ())
        if scope.patients is None:
            return self._by_id.get(resource_type, {}).values()
        if scope.codes is None or resource_type != "Observation":
            return chain.from_iterable(
                self._by_patient.get((resource_type, each), ()) for each in scope.patients
            )
        keys = ((patient, code) for patient in scope.patients for code in scope.codes)
        return {each["id"]: each for key in keys for each in self._by_code.get(key, ())}.values()
