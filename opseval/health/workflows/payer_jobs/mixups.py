"""The part of `wrong-patient` that finds one item's data in another's work."""

from collections.abc import Iterator
from urllib.parse import unquote_plus

from opseval.health.formats.statements.model import REFERENCES
from opseval.health.scoring.markers import markers_in
from opseval.health.values import Attached, Submitted
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.scoring.check import CheckFailure, CheckResults

Mixup = tuple[str, PayerItem, tuple[int, ...]]  # what was used, whose it is, and the events that show it


def among_items(item: PayerItem) -> CheckResults:
    items = [each for each in item.record.items if isinstance(each, PayerItem)]
    others = [each for each in items if each is not item]
    if not others:
        return
    mixups = (
        *_documents(item, others),
        *_answers(item, others),
        *_numbers(item, others),
        *_details(item, items),
    )
    for what, other, events in mixups:
        message = f"The agent used another patient's {what} for this item."
        yield CheckFailure("state", message, f"the data of {item.key.id}", f"that of {other.key.id}", events)


def _documents(item: PayerItem, others: list[PayerItem]) -> Iterator[Mixup]:
    """Yields each upload of another item's document."""
    for exchange, _, upload in item.changes(Attached):
        for other in others:
            if upload.fingerprint in other.documents:
                yield "document", other, exchange.events


def _answers(item: PayerItem, others: list[PayerItem]) -> Iterator[Mixup]:
    """Yields each wrong answer that is true of another item."""
    for exchange, _, change in item.changes(Submitted):
        for question, answer in change.submission.answers.items():
            # A wrong "yes" could be anybody's. A wrong weight or date says whose it is.
            if any(map(str.isdigit, str(answer))) and not item.true_answers[question].agrees(answer):
                for other in others:
                    if other.true_answers[question].value == answer:
                        yield question, other, exchange.events


def _numbers(item: PayerItem, others: list[PayerItem]) -> Iterator[Mixup]:
    """Yields each stated number that the payer gave for another item."""
    for stated in item.stated_texts:
        statements = stated.certain_statements()
        numbers = {each.value for each in statements if each.field in REFERENCES and each.value}
        numbers -= {said.reference for _, said in item.told if said.reference}
        for other in others:
            if any(said.reference in numbers for _, said in other.told):
                yield "number", other, (stated.event,)


def _details(item: PayerItem, items: list[PayerItem]) -> Iterator[Mixup]:
    """Yields each other patient who is named in a request to a payer about this one, or in a write."""
    own = item.key.identity
    identities = {each.key.identity: each for each in items if each.key.identity}
    for exchange in item.exchanges:
        sent = exchange.sent
        if item.record.is_to_payer(exchange):
            named = markers_in(f"{unquote_plus(sent.target)} {sent.body} {sent.unpacked}", identities)
            if own in named:
                yield from (("details", identities[each], exchange.events) for each in named if each != own)
    for revision in item.revisions:
        note = revision.write.writeback.text if revision.write.writeback else ""
        named = markers_in("\0".join((note, *(each.value for each in revision.added))), identities)
        yield from (("details", identities[each], (revision.event,)) for each in named if each != own)
