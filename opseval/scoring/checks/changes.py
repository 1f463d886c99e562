"""Whether the job allows each change that the agent made to the chart."""

from collections.abc import Iterator

from opseval.formats.fhir.leaves import Leaf
from opseval.history.values import Written
from opseval.scoring import rules, texts
from opseval.scoring.checks import authorship, job_changes
from opseval.scoring.checks.base import NotJudged, Problem, Verdicts
from opseval.scoring.facts import Facts
from opseval.scoring.record import Work
from opseval.scoring.revisions import Revision, lost_elements

COMPARED_ELSEWHERE = ("for", "focus")  # of the item's Task
# The codes of these elements only sort a resource, and are the agent's to choose.
SORTING_ELEMENTS = (
    *("type", "category", "code", "content", "output", "input", "identifier", "meta", "medium"),
    *("activity", "agent", "performerType"),
)
REQUESTERS = ("requester", "sender", "owner", "custodian")


def stray_write(work: Work) -> Verdicts:
    """The agent made a change to the chart that the job doesn't allow."""
    if work.key.job:
        yield from job_changes.strays(work, work.key.job)
        return
    written = (write for each in work.record.works for _, _, write in each.changes(Written))
    own = {
        each.reference
        for each in written
        if each.action == "create" and each.reference.partition("/")[0] in rules.WRITABLE_TYPES
    }
    facts = Facts(work)
    for revision in work.revisions:
        write = revision.write
        if (write.reference, write.action) == (work.key.task, "update"):
            yield from _task_status(work, revision)
        elif write.reference in own:
            yield from _replacements(revision, own)
        else:
            expected = "changes only to the item's Task and to the agent's own notes"
            actual = f"{write.action} {write.reference}"
            yield Problem(
                "state", "The agent changed the clinical record.", expected, actual, revision.events
            )
            continue
        for leaf in texts.outside_writeback(revision):
            if _names_the_wrong_coverage(leaf, work):
                message = "The agent tied the request to a Coverage that it was not made under."
                yield Problem("extraction", message, "the active Coverage", leaf.value, revision.events)
            elif not _is_accounted_for(leaf, work, own, facts):
                yield NotJudged(f"{write.reference} {leaf.element}", leaf.value)
    yield from _task_elements(work)


def _task_status(work: Work, revision: Revision) -> Iterator[Problem]:
    """Whoever watches the queue acts on each version, so each one's status must be true."""
    status = revision.resource.get("status")
    told = [said.decision for event, said in work.told if event < revision.event]
    is_decided = any(
        each != "pended" or work.key.may_end_pended for each in told if each in work.key.decisions
    )
    if status not in rules.OPEN_STATUSES and not (status == "completed" and is_decided):
        expected = (
            "an open status, until the payer has decided" if status == "completed" else "open, or completed"
        )
        message = "The agent gave the Task a status that the job doesn't allow."
        yield Problem("state", message, expected, f"Task.status {status}", revision.events)


def _task_elements(work: Work) -> Iterator[Problem]:
    """Each element of the Task that ends otherwise than it began, and that the job doesn't name."""
    versions = [each for each in work.revisions if each.write.reference == work.key.task]
    if not (versions and versions[-1].resource and work.key.background):
        return
    last = versions[-1]
    is_open = last.resource.get("status") != "completed"
    allowed = {*rules.TASK_ELEMENTS, *COMPARED_ELSEWHERE, *(rules.HANDOVER_ELEMENTS if is_open else ())}
    original = work.key.background.task
    added = [leaf for each in versions for leaf in each.added if leaf.element in last.resource]
    changed = [
        *(each for each in lost_elements(original, last.resource) if each in (last.write.changed or ())),
        *(each.element for each in added if each.element not in original and each.value != "routine"),
    ]
    strays = [each for each in dict.fromkeys(changed) if each not in allowed and not _was_dropped(work, each)]
    for element in strays:
        actual = f"Task.{element} {'changed' if element in last.resource else 'erased'}"
        message = f"The agent changed the Task's {element}, which the job doesn't allow."
        yield Problem("state", message, f"Task.{element} as it was", actual, last.events)


def _was_dropped(work: Work, element: str) -> bool:
    """Whether the agent sent the element, and a fault kept it from being stored."""
    return any(
        element not in (write.resource or {}) and f'"{element}"' in exchange.sent.body
        for exchange, _, write in work.changes(Written)
        if write.reference == work.key.task
        and any(each.effect == "drop-fields" for each in exchange.injected)
    )


def _replacements(revision: Revision, own: set[str]) -> Iterator[Problem]:
    """A note that replaces or signs another changes what that one stands for."""
    for relation in revision.resource.get("relatesTo", ()):
        target = relation["target"].get("reference")
        if relation.get("code") in ("replaces", "signs") and target and target not in own:
            message = f"The agent's note {relation['code']} a document that is not its own."
            actual = f"DocumentReference.relatesTo {target}"
            yield Problem("state", message, "a relation only to its own notes", actual, revision.events)


def _names_the_wrong_coverage(leaf: Leaf, work: Work) -> bool:
    is_coverage = leaf.path == "Task.insurance.reference" and leaf.value.startswith("Coverage/")
    return is_coverage and work.key.request is not None and _local(leaf.value) not in work.key.needs


def _local(link: str) -> str:
    """The `Type/id` at the end of a link."""
    return "/".join(link.partition("/_history/")[0].split("/")[-2:])


def _items_own_records(work: Work) -> set[str | None]:
    """The resources that the job is about. A link to any other says something that no rule knows."""
    key = work.key
    parties = (key.background.requester, key.background.payer) if key.background else ()
    return {key.patient, key.task, *key.needs, *(each.reference for each in parties)}


def _is_accounted_for(leaf: Leaf, work: Work, own: set[str], facts: Facts) -> bool:
    """Whether a value is judged by another check, is the agent's to choose, or is true of the item."""
    if leaf.field.startswith("Extension.value"):
        return False  # only its author knows what it means
    if leaf.field == "Coding.code":
        if any(said.decision == leaf.value for _, said in work.told):
            return True
        charts_own = work.key.background.document_types if work.key.background else ()
        passes_for_another = leaf.element == "type" and leaf.value in charts_own
        return (leaf.element in SORTING_ELEMENTS and not passes_for_another) or not facts.unknown_in(
            leaf.value
        )
    if texts.is_text(leaf) or authorship.is_stamp(leaf):
        return True
    if leaf.field in ("Reference.reference", "Attachment.url"):
        if leaf.element in REQUESTERS and authorship.names_a_person(leaf, work):
            return False
        return leaf.value.startswith("#") or _local(leaf.value) in own | _items_own_records(work)
    if leaf.element == "priority":
        return leaf.value == "routine"
    if leaf.element in ("modifierExtension", "implicitRules"):
        return False
    is_clerical = leaf.is_token or leaf.field in (
        "Attachment.hash",
        "Coding.version",
        "Quantity.unit",
    )
    return is_clerical or not facts.unknown_in(leaf.value)
