"""What the agent wrote in one of a team's own forms, as the statements that any other writeback makes."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from opseval.health.formats.fhir.leaves import leaves
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import read, read_data, read_pair
from opseval.health.formats.writebacks import names
from opseval.health.formats.writebacks.forms import FormPatterns, Found
from opseval.health.scoring.revisions import Revision
from opseval.patterns.text import as_text
from opseval.patterns.vocabulary import ANY

NOT_GRANTING = ("denied", "pended", "not-required", names.ESCALATED)


@dataclass(frozen=True)
class OwnRecord:
    """One version of a note or a resource, as one form reads it."""

    form: FormPatterns
    found: Found

    @property
    def is_escalation(self) -> bool:
        return bool(self.found.value("decision") == names.ESCALATED)

    @property
    def has_outcome(self) -> bool:
        """Whether it has a final decision or an authorization number, even if it is not otherwise in form."""
        decision = self.found.value("decision")
        return decision not in (None, "pended") or (
            decision is None and bool(self.found.value("authorization_number"))
        )

    @property
    def required_fields(self) -> list[str]:
        """The handbook's fields that it must give, where they apply."""
        return list(dict.fromkeys(names.RESULTS[each][0] for each in self.form.results))

    def passages(self, told: Container[str]) -> Iterator[Passage]:
        """Yields what it states. Of two decisions with one word, it gives one that the payer had `told`."""
        is_granting = self.found.value("decision") not in NOT_GRANTING
        for _, name, value in self.found.fields:
            if name == "decision":
                value = next((each for each in self.form.spelt_like(value) if each in told), value)
            if name in names.RESULTS and value != names.ESCALATED:
                label = names.RESULTS[name][1]
                if name in names.GRANTED_OR_REQUESTED and not is_granting and value:
                    label = f"requested {label}"
                yield from read_pair(label, as_text(value))
            elif name in (ANY, "reason") and isinstance(value, str):
                yield from (each if " " in value else replace(each, unread=()) for each in read(value))


def records_in(
    revision: Revision, forms: Sequence[FormPatterns], task: str | None, order: str | None
) -> Iterator[OwnRecord]:
    """Yields what each form finds in a version that the agent wrote."""
    write = revision.write
    for form in forms if write.resource else ():
        found = None
        if form.kind == "note" and write.writeback and write.writeback.form == "note":
            found = form.in_note(write.writeback.text)
        elif write.reference == {"task": task, "order": order}.get(form.kind) or (
            revision.resource_type == form.resource_type and write.reference not in (task, order)
        ):
            found = form.in_data(write.resource)
        if found:
            yield OwnRecord(form, found)


def without_records(revision: Revision, records: Sequence[OwnRecord]) -> Revision:
    """Returns a version without the values that its records account for. The rest is judged as usual."""
    for found in (each.found for each in records if each.form.kind != "note"):
        kind = {"resourceType": revision.resource_type}
        taken = {each.content for each in leaves(found.taken | kind)}
        added = tuple(each for each in revision.added if each.content not in taken)
        outputs = [each for each in found.rest.get("output", ()) if "type" in each and len(each) > 1]
        revision = replace(revision, added=added, other_outputs=outputs)
    return revision


def rest_of_note(record: OwnRecord) -> tuple[Passage, ...]:
    """Returns the passages of what a note says outside its form."""
    rest = record.found.rest
    return read(rest) if isinstance(rest, str) else tuple(read_data(rest))
