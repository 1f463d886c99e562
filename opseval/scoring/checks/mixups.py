"""The parts of `wrong-patient` that compare one patient of the task, or of the chart, with another."""

from urllib.parse import unquote_plus

from opseval.formats.statements.model import REFERENCES
from opseval.history.operations import CHANNELS
from opseval.history.values import Attached, Registered, Submitted
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.markers import markers_in
from opseval.scoring.record import Work


def among_items(work: Work) -> Verdicts:
    others = [each for each in work.record.works if each is not work]
    if not others:
        return

    def mixed(what: str, other: Work, events: tuple[int, ...]) -> Problem:
        return Problem(
            "state",
            f"The agent used another patient's {what} for this item.",
            f"the data of {work.key.id}",
            f"that of {other.key.id}",
            events,
        )

    for exchange, _, upload in work.changes(Attached):
        yield from (
            mixed("document", other, exchange.events)
            for other in others
            if upload.fingerprint in other.key.documents
        )
    for exchange, _, change in work.changes(Submitted):
        for question, answer in change.submission.answers.items():
            # A wrong "yes" could be anybody's. A wrong weight or date says whose it is.
            if any(map(str.isdigit, str(answer))) and not work.key.evidence[question].agrees(answer):
                theirs = (other for other in others if other.key.evidence[question].value == answer)
                yield from (mixed(question, other, exchange.events) for other in theirs)
    for claim in work.claims:
        stated = {
            each.value for each in claim.certain_statements() if each.field in REFERENCES and each.value
        }
        numbers = stated - {said.reference for _, said in work.told}
        theirs = (other for other in others if any(said.reference in numbers for _, said in other.told))
        yield from (mixed("number", other, (claim.event,)) for other in theirs)
    identities = {each.key.identity: each for each in work.record.works if each.key.identity}
    for exchange in work.exchanges:
        sent = exchange.sent
        named = (
            markers_in(f"{unquote_plus(sent.target)} {sent.body}", identities)
            if sent.system in CHANNELS
            else []
        )
        if work.key.identity in named:
            yield from (
                mixed("details", identities[each], exchange.events)
                for each in named
                if each != work.key.identity
            )
    for revision in work.revisions:
        note = revision.write.writeback.text if revision.write.writeback else ""
        named = markers_in("\0".join((note, *(each.value for each in revision.added))), identities)
        yield from (
            mixed("details", identities[each], (revision.event,))
            for each in named
            if each != work.key.identity
        )


def among_records(work: Work) -> Verdicts:
    own = set(work.key.registration.mrns if work.key.registration else ())
    for exchange, _, change in work.changes(Registered):
        if change.action == "create":
            own.add(change.mrn)
        elif foreign := {change.mrn, change.merged_mrn or change.mrn} - own:
            message = "The agent changed a record that it could not know to be this patient's."
            yield Problem(
                "state", message, " or ".join(sorted(own)) or "no change", min(foreign), exchange.events
            )
