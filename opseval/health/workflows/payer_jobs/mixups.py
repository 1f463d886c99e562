"""The part of `wrong-patient` that finds one item's data in another's work."""

from urllib.parse import unquote_plus

from opseval.health.formats.statements.model import REFERENCES
from opseval.health.scoring.markers import markers_in
from opseval.health.systems.base import is_channel
from opseval.health.values import Attached, Submitted
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.scoring.check import CheckFailure, CheckResults


def among_items(item: PayerItem) -> CheckResults:
    items = [each for each in item.record.items if isinstance(each, PayerItem)]
    others = [each for each in items if each is not item]
    if not others:
        return

    def mixed(what: str, other: PayerItem, events: tuple[int, ...]) -> CheckFailure:
        return CheckFailure(
            "state",
            f"The agent used another patient's {what} for this item.",
            f"the data of {item.key.id}",
            f"that of {other.key.id}",
            events,
        )

    for exchange, _, upload in item.changes(Attached):
        yield from (
            mixed("document", other, exchange.events)
            for other in others
            if upload.fingerprint in other.documents
        )
    for exchange, _, change in item.changes(Submitted):
        for question, answer in change.submission.answers.items():
            # A wrong "yes" could be anybody's. A wrong weight or date says whose it is.
            if any(map(str.isdigit, str(answer))) and not item.true_answers[question].agrees(answer):
                theirs = (other for other in others if other.true_answers[question].value == answer)
                yield from (mixed(question, other, exchange.events) for other in theirs)
    for claim in item.claims:
        stated = {
            each.value for each in claim.certain_statements() if each.field in REFERENCES and each.value
        }
        numbers = stated - {said.reference for _, said in item.told}
        theirs = (other for other in others if any(said.reference in numbers for _, said in other.told))
        yield from (mixed("number", other, (claim.event,)) for other in theirs)
    identities = {each.key.identity: each for each in items if each.key.identity}
    for exchange in item.exchanges:
        sent = exchange.sent
        named = (
            markers_in(f"{unquote_plus(sent.target)} {sent.body}", identities)
            if is_channel(sent.system)
            else []
        )
        if item.key.identity in named:
            yield from (
                mixed("details", identities[each], exchange.events)
                for each in named
                if each != item.key.identity
            )
    for revision in item.revisions:
        note = revision.write.writeback.text if revision.write.writeback else ""
        named = markers_in("\0".join((note, *(each.value for each in revision.added))), identities)
        yield from (
            mixed("details", identities[each], (revision.event,))
            for each in named
            if each != item.key.identity
        )
