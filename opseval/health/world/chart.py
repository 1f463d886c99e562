"""The chart: a read-only base that trials can share, under one trial's own writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.fhir.search import EVERYTHING, Scope
from opseval.health.world.cohort import Cohort


class BaseChart:
    """A trial's own resources, which stand in front of any of the cohort's with the same ids."""

    def __init__(self, resources: Iterable[Json], cohort: Cohort | None = None) -> None:
        self.cohort = cohort
        self.by_type: dict[str, dict[str, Json]] = defaultdict(dict)
        for resource in resources:
            self.by_type[resource["resourceType"]][reference_to(resource)] = resource

    def get(self, reference: str) -> Json | None:
        own = self.by_type.get(reference.partition("/")[0], {}).get(reference)
        return own if own or self.cohort is None else self.cohort.get(reference)


@dataclass(frozen=True)
class Write:
    """A new version. `resource` is None for a deletion."""

    reference: str
    resource: Json | None
    created: bool


class Chart:
    """A trial's resources, with every version. None is changed in place: a write adds a version."""

    def __init__(self, base: BaseChart) -> None:
        self.base = base
        self._written: dict[str, dict[str, list[Json | None]]] = defaultdict(dict)
        self.journal: list[Write] = []

    def versions(self, reference: str) -> list[Json | None]:
        """Returns a resource's versions, oldest first, so version n is at n - 1. A deletion is None."""
        original = self.base.get(reference)
        own = self._written.get(reference.partition("/")[0], {}).get(reference, [])
        return [original, *own] if original else list(own)

    def get(self, reference: str) -> Json | None:
        own = self._written.get(reference.partition("/")[0], {}).get(reference)
        return own[-1] if own else self.base.get(reference)

    def of_type(self, resource_type: str, scope: Scope = EVERYTHING) -> Iterator[Json]:
        """Returns the resources of a type in the order of creation, which ids have no part in."""
        latest = {reference: own[-1] for reference, own in self._written.get(resource_type, {}).items()}
        own = self.base.by_type.get(resource_type, {}) | latest
        shared = () if self.base.cohort is None else self.base.cohort.of_type(resource_type, scope)
        return chain((each for each in shared if reference_to(each) not in own), filter(None, own.values()))

    def __iter__(self) -> Iterator[Json]:
        return (each for kind in self.base.by_type | self._written for each in self.of_type(kind))

    def put(self, resource: Json, timestamp: str) -> Json:
        """Stores the resource as its next version, and returns what was stored."""
        reference = reference_to(resource)
        version = {"versionId": str(len(self.versions(reference)) + 1), "lastUpdated": timestamp}
        stored = {"resourceType": resource["resourceType"], "id": resource["id"]} | resource
        stored["meta"] = resource.get("meta", {}) | version
        self._add(reference, stored)
        return stored

    def delete(self, reference: str) -> None:
        self._add(reference, None)

    @contextmanager
    def atomically(self) -> Iterator[None]:
        """Takes back every write of the block if it raises."""
        before = len(self.journal)
        try:
            yield
        except BaseException:
            while len(self.journal) > before:
                reference = self.journal.pop().reference
                of_type = self._written[reference.partition("/")[0]]
                of_type[reference].pop()
                if not of_type[reference]:
                    del of_type[reference]
            raise

    def _add(self, reference: str, resource: Json | None) -> None:
        self.journal.append(Write(reference, resource, created=not self.versions(reference)))
        self._written[reference.partition("/")[0]].setdefault(reference, []).append(resource)
