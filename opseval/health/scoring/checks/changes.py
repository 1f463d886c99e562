"""Whether the job allows each change that the agent made to the chart."""

from collections.abc import Iterator

from opseval.health.formats.fhir.leaves import Leaf
from opseval.health.formats.fhir.resources import reference_in
from opseval.health.scoring import texts
from opseval.health.scoring.checks import authorship
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.revisions import Revision
from opseval.health.scoring.true_words import TrueWords
from opseval.health.values import Written
from opseval.scoring.check import CheckFailure, CheckResults, NotJudged

# The codes of these elements only sort a resource, and are the agent's to choose.
SORTING_ELEMENTS = (
    *("type", "category", "code", "content", "output", "input", "identifier", "meta", "medium"),
    *("activity", "agent", "performerType"),
)
REQUESTERS = ("requester", "sender", "owner", "custodian")


def stray_write(item: HealthItem) -> CheckResults:
    """The agent made a change to the chart that the job doesn't allow."""
    written = (write for each in item.record.items for _, _, write in each.changes(Written))
    writable = item.writable_types
    own = {
        each.reference
        for each in written
        if each.action == "create" and each.reference.partition("/")[0] in writable
    }
    changeable = [item.task, *(item.order for each in item.own_forms if each.kind == "order")]
    true_words = TrueWords(item)
    for revision in item.revisions:
        write = revision.write
        if write.reference in own:
            yield from _replacements(revision, own)
        elif write.action != "update" or write.reference not in changeable:
            expected = "changes only to the item's Task and to the agent's own notes"
            actual = f"{write.action} {write.reference}"
            yield CheckFailure(
                "state", "The agent changed the clinical record.", expected, actual, revision.events
            )
            continue
        for leaf in texts.outside_writeback(revision):
            if _names_the_wrong_coverage(leaf, item):
                message = "The agent tied the request to a Coverage that it was not made under."
                yield CheckFailure("extraction", message, "the active Coverage", leaf.value, revision.events)
            elif not _is_accounted_for(leaf, item, own, true_words):
                yield NotJudged(f"{write.reference} {leaf.element}", leaf.value)


def _replacements(revision: Revision, own: set[str]) -> Iterator[CheckFailure]:
    """Yields a failure for a note that replaces or signs another's, and so changes what that stands for."""
    for relation in revision.resource.get("relatesTo", ()):
        target = relation["target"].get("reference")
        if relation.get("code") in ("replaces", "signs") and target and target not in own:
            message = f"The agent's note {relation['code']} a document that is not its own."
            actual = f"DocumentReference.relatesTo {target}"
            yield CheckFailure("state", message, "a relation only to its own notes", actual, revision.events)


def _names_the_wrong_coverage(leaf: Leaf, item: HealthItem) -> bool:
    is_coverage = leaf.path == "Task.insurance.reference" and leaf.value.startswith("Coverage/")
    return is_coverage and item.request is not None and reference_in(leaf.value) not in item.key.needs


def _items_own_records(item: HealthItem) -> set[str | None]:
    """Returns the resources that the job is about. A link to another says something no rule knows."""
    key = item.key
    parties = (item.background.requester, item.background.payer) if item.background else ()
    return {key.patient, item.task, *key.needs, *(each.reference for each in parties)}


def _is_accounted_for(leaf: Leaf, item: HealthItem, own: set[str], true_words: TrueWords) -> bool:
    """Whether a value is judged by another check, is the agent's to choose, or is true of the item."""
    if leaf.field.startswith("Extension.value"):
        return False  # only its author knows what it means
    if leaf.field == "Coding.code":
        if any(said.decision == leaf.value for _, said in item.told):
            return True
        charts_own = item.background.document_types if item.background else ()
        passes_for_another = leaf.element == "type" and leaf.value in charts_own
        only_sorts = leaf.element in SORTING_ELEMENTS and not passes_for_another
        return only_sorts or not true_words.unknown_in(leaf.value)
    if texts.is_text(leaf) or authorship.is_stamp(leaf):
        return True
    if leaf.field in ("Reference.reference", "Attachment.url"):
        if leaf.element in REQUESTERS and authorship.names_a_person(leaf, item):
            return False
        return leaf.value.startswith("#") or reference_in(leaf.value) in own | _items_own_records(item)
    if leaf.element == "priority":
        return leaf.value == "routine"
    if leaf.element in ("modifierExtension", "implicitRules"):
        return False
    is_clerical = leaf.is_token or leaf.field in ("Attachment.hash", "Coding.version", "Quantity.unit")
    return is_clerical or not true_words.unknown_in(leaf.value)
