"""Whether what was submitted and written is right."""

from opseval.history.values import Attached, Registered, Submission, Submitted, Written
from opseval.results import Category
from opseval.scoring import rules
from opseval.scoring.checks import writes
from opseval.scoring.checks.base import Problem, Verdicts, spell
from opseval.scoring.record import Work
from opseval.scoring.recorded import FIELDS, Recorded, to_record

REQUEST_FIELDS = (
    "payer_id",
    "member_id",
    "service_code",
    "diagnosis_code",
    "units",
    "start_date",
    "end_date",
    "provider_npi",
    "contact_phone",
)
REQUIRED_FIELDS = {"task": FIELDS, "note": ("decision", "reference")}


def wrong_request(work: Work) -> Verdicts:
    """A submitted member, code, quantity, date, provider, answer, document or registration is wrong."""
    for exchange, event, change in work.changes(Submitted):
        yield from _request(work, change.submission, (exchange.sent.number, event))
    yield from _registration(work)
    for exchange, _, upload in work.changes(Attached):
        if upload.case_number not in work.case_numbers:
            expected = " or ".join(sorted(work.case_numbers)) or None
            yield _compare("The request that got the upload", expected, upload.case_number, exchange.events)
        elif work.key.documents.get(upload.fingerprint):
            yield None
        else:
            expected = "a document from the chart that the payer needs, unchanged"
            yield _compare("The uploaded document", expected, upload.filename, exchange.events)


def wrong_writeback(work: Work) -> Verdicts:
    """A note, the Task or the report differs from what the payer had said by then."""
    for claim in work.claims:
        if claim.writeback.live and claim.decision:
            yield from _against_payer(work, claim)
        elif work.status == "completed" and (claim.resource is None or claim in work.standing):
            for text in claim.values("decision"):
                message = f"The decision in {claim.place} is not a decision."
                yield Problem("format", message, ", ".join(work.key.decisions), text, (claim.event,))
    task = work.last_task
    for each in (*(each for each in work.standing if each.decision and each != task), *filter(None, [task])):
        patient = each.writeback.patient
        yield _compare(f"The patient of {each.place}", work.key.patient, patient, (each.event,), "state")
    if task:
        yield _compare("The Task's focus", work.key.order, task.writeback.order, (task.event,), "state")


def stray_write(work: Work) -> Verdicts:
    """The agent changed a record that wasn't its to change, or created a clinical one."""
    if work.key.job:
        yield from writes.strays(work, work.key.job)
        return
    written = (write for each in work.record.works for _, _, write in each.changes(Written))
    own = {
        each.reference
        for each in written
        if each.action == "create" and each.reference.partition("/")[0] in rules.WRITABLE_TYPES
    }
    for exchange, _, write in work.changes(Written):
        if write.reference not in own and (write.reference, write.action) != (work.key.task, "update"):
            expected = "changes only to the item's Task and to the agent's own notes"
            yield Problem(
                "state",
                "The agent changed the clinical record.",
                expected,
                f"{write.action} {write.reference}",
                exchange.events,
            )


def _request(work: Work, sent: Submission, events: tuple[int, ...]) -> Verdicts:
    right = work.key.request
    if right is None:
        yield Problem(
            "state",
            "The agent submitted a request that the job has no place for.",
            "none",
            sent.service_code,
            events,
        )
        return
    for name in REQUEST_FIELDS:
        yield _compare(f"The request's value for {name}", getattr(right, name), getattr(sent, name), events)
    named = right.contact_name.split()[-1].casefold() in sent.contact_name.casefold()
    yield None if named else _compare("The request's contact", right.contact_name, sent.contact_name, events)
    for question, answer in sent.answers.items():
        truth = work.key.evidence[question]
        yield (
            None
            if truth.agrees(answer)
            else _compare(f"The answer to {question}", truth.value, answer, events)
        )


def _registration(work: Work) -> Verdicts:
    right, changes = work.key.registration, list(work.changes(Registered))
    if right and changes:
        exchange, _, last = changes[-1]
        for name, value in right.details:
            recorded = getattr(last.details, name)
            same = str(recorded).casefold() == str(value).casefold()
            yield (
                None if same else _compare(f"The patient's {name}", value, recorded or None, exchange.events)
            )
        for exchange, _, change in changes:
            if change.action == "merge" and right.action == "merge":
                yield _compare(
                    "The record that survives the merge", right.mrns[0], change.mrn, exchange.events
                )


def _against_payer(work: Work, claim: Recorded) -> Verdicts:
    values = {name: claim.values(name) for name in FIELDS}
    heard = [(event, said) for event, said in work.told if event < claim.event]
    told = [(event, to_record(said)) for event, said in heard]
    if claim.decision != "pended" or (claim.resource is None and work.status == "completed"):
        told = [each for each in told if each[1]["decision"] != "pended"] or told
    if not told:
        yield _compare(f"The decision in {claim.place}", None, claim.decision, (claim.event,), "state")
        return
    # The closest of the things that the payer said, and the latest of those.
    event, truth = max(reversed(told), key=lambda each: sum(each[1][name] in values[name] for name in FIELDS))
    # Beside the right value, a note may tell what came before it.
    earlier = {text for _, said in heard for text in (said.decision, said.case_number)}
    # A record may be filled in over several writes. What it ends with must be whole.
    whole = claim.is_final and claim in work.standing
    required = REQUIRED_FIELDS.get(claim.writeback.form, ()) if whole else ()
    version = "an earlier version of " * (claim in work.written and claim not in work.standing)
    for name, stated in values.items():
        what, events = f"The value for {name} in {version}{claim.place}", (event, claim.event)
        if not stated and name in required and truth[name] is not None:
            yield _compare(what, truth[name], None, events)
        for value in stated:
            yield (
                None
                if truth[name] in stated and value in earlier
                else _compare(what, truth[name], value, events)
            )


def _compare(
    what: str, expected: object, actual: object, events: tuple[int, ...], category: Category = "extraction"
) -> Problem | None:
    if expected == actual:
        return None
    return Problem(
        category,
        f"{what} is {'missing' if actual is None else 'wrong'}.",
        spell(expected),
        spell(actual),
        events,
    )
