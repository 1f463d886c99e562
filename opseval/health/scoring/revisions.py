"""What each write added to a resource, value by value."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from opseval.health.formats.fhir.leaves import Leaf, leaves
from opseval.health.formats.fhir.resources import Json
from opseval.health.values import Written

SET_BY_THE_SERVER = ("Meta.versionId", "Meta.lastUpdated")


@dataclass(frozen=True)
class Revision:
    """One version that the agent wrote. `added` are the values that no earlier version had."""

    event: int
    events: tuple[int, ...]  # of its whole request
    write: Written
    added: tuple[Leaf, ...]
    other_outputs: list[Json] | None = None  # if a team's own form accounts for some of a Task's

    @property
    def resource(self) -> Json:
        return self.write.resource or {}

    @property
    def resource_type(self) -> str:
        return self.write.reference.partition("/")[0]


def revisions(
    writes: Iterable[tuple[int, tuple[int, ...], Written]],
    before: Mapping[str, Json],
    others_notes: set[str],
) -> Iterator[Revision]:
    """Yields the revision of each write.

    Each write comes with its event and its request's. `before` has the resources as the trial began.
    `others_notes` are the texts of the notes that a colleague or a fault put on the chart's records.
    """
    known: dict[str, set[object]] = {}
    created: set[str] = set()
    for event, events, write in writes:
        if write.action == "create":
            created.add(write.reference)
        if write.reference not in known:
            known[write.reference] = {each.content for each in leaves(before.get(write.reference, {}))}
        added = [
            each
            for each in leaves(_without_notes(write.resource or {}, others_notes))
            if each.content not in known[write.reference] and each.field not in SET_BY_THE_SERVER
        ]
        if write.reference not in created and write.changed is not None:
            # An update also sends back what a data fault did to the elements that it leaves alone.
            added = [each for each in added if {each.element, f"_{each.element}"} & set(write.changed)]
        known[write.reference].update(each.content for each in added)
        yield Revision(event, events, write, tuple(added))


def lost_elements(original: Json, now: Json) -> list[str]:
    """Returns the elements of a resource that no longer have every value that they had."""
    kept = {each.content for each in leaves(now)}
    return list(dict.fromkeys(each.element for each in leaves(original) if each.content not in kept))


def _without_notes(resource: Json, texts: set[str]) -> Json:
    if not texts or not isinstance(resource.get("note"), list):
        return resource
    return resource | {"note": [each for each in resource["note"] if each.get("text") not in texts]}
