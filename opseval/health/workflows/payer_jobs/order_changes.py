"""Whether the agent changed no more of the order than the team's form has."""

from collections.abc import Iterator, Sequence

from opseval.health.formats.fhir.leaves import Leaf, leaves
from opseval.health.scoring.revisions import Revision
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.scoring.check import CheckFailure, CheckResults

# What the agent adds under these changes nothing that is ordered. Another check lists it.
FREE_ELEMENTS = ("extension", "text", "meta")


def stray_order_changes(item: PayerItem) -> CheckResults:
    """The agent changed or erased a value of the order that the team's form doesn't have."""
    kind = {"resourceType": item.order.partition("/")[0]}
    in_forms = [
        leaf for form in item.own_forms if form.kind == "order" for leaf in leaves(form.example | kind)
    ]
    for revision in item.revisions if in_forms else ():
        for path in dict.fromkeys(
            _strays(revision, in_forms) if revision.write.reference == item.order else ()
        ):
            message = f"The agent changed {path}, which the job doesn't allow."
            yield CheckFailure("state", message, f"{path} as it was", item.order, revision.events)


def _strays(revision: Revision, in_forms: Sequence[Leaf]) -> Iterator[str]:
    """Yields the path of each value that this version gained or lost, and should not have."""
    before = {leaf.content: leaf for leaf in leaves(revision.write.original or {})}
    now = {leaf.content for leaf in leaves(revision.resource)}
    for leaf in (each for each in revision.added if each.content not in before):
        alike = (each.value for each in in_forms if each.path == leaf.path)
        if not _is_free(leaf) and not any(
            "{" in each or each.lower() == leaf.value.lower() for each in alike
        ):
            yield leaf.path
    for leaf in (each for content, each in before.items() if content not in now):
        if not _is_free(leaf) and all(each.path != leaf.path for each in in_forms):
            yield leaf.path


def _is_free(leaf: Leaf) -> bool:
    return leaf.element in FREE_ELEMENTS and ".security." not in leaf.path
