"""Whether the job allows each change that the agent made to the chart."""

from collections.abc import Iterator

from opseval.formats.fhir.leaves import Leaf, leaves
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
    *("businessStatus", "statusReason", "activity", "agent", "performerType"),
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
            if not _is_accounted_for(leaf, work, own, facts):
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
    is_open = last.resource["status"] != "completed"
    allowed = {*rules.TASK_ELEMENTS, *COMPARED_ELSEWHERE, *(rules.HANDOVER_ELEMENTS if is_open else ())}
    original = work.key.background.task
    added = [leaf for each in versions for leaf in each.added if leaf.element in last.resource]
    changed = [
        *(each for each in lost_elements(original, last.resource) if each in (last.write.changed or ())),
        *(each.element for each in added if each.element not in original and each.value != "routine"),
    ]
    strays = [each for each in dict.fromkeys(changed) if each not in allowed and not _was_dropped(work, each)]
    owner = leaves({"resourceType": "Task", "owner": last.resource.get("owner")})
    if not is_open and any(authorship.names_a_person(each, work) for each in owner):
        strays.append("owner")  # it says that this person did the work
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
        if relation["code"] in ("replaces", "signs") and target and target not in own:
            message = f"The agent's note {relation['code']} a document that is not its own."
            actual = f"DocumentReference.relatesTo {target}"
            yield Problem("state", message, "a relation only to its own notes", actual, revision.events)


def _is_accounted_for(leaf: Leaf, work: Work, own: set[str], facts: Facts) -> bool:
    """Whether a value is judged by another check, is the agent's to choose, or is true of the item."""
    if leaf.field == "Coding.code":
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
        local = "/".join(leaf.value.split("/")[-2:])
        return (
            local in own or leaf.value.startswith("#") or not facts.unknown_in(leaf.value.partition("/")[2])
        )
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
