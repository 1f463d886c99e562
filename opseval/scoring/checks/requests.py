"""Whether what the agent submitted, uploaded and registered is right."""

from opseval.history.values import Attached, Registered, Submission, Submitted
from opseval.scoring.checks import sent_fields
from opseval.scoring.checks.base import Problem, Verdicts, compare
from opseval.scoring.record import Work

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


def wrong_request(work: Work) -> Verdicts:
    """A submitted member, code, quantity, date, provider, answer, document or registration is wrong."""
    for exchange, event, change in work.changes(Submitted):
        yield from _request(work, change.submission, (exchange.sent.number, event))
    yield from _registration(work)
    for exchange, _, upload in work.changes(Attached):
        if upload.case_number not in work.case_numbers:
            expected = " or ".join(sorted(work.case_numbers)) or None
            yield compare("The request that got the upload", expected, upload.case_number, exchange.events)
        elif work.key.documents.get(upload.fingerprint):
            yield None
        else:
            expected = "a document from the chart that the payer needs, unchanged"
            yield compare("The uploaded document", expected, upload.filename, exchange.events)
    yield from sent_fields.verdicts(work)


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
        yield compare(f"The request's value for {name}", getattr(right, name), getattr(sent, name), events)
    named = right.contact_name.split()[-1].casefold() in sent.contact_name.casefold()
    yield None if named else compare("The request's contact", right.contact_name, sent.contact_name, events)
    for question, answer in sent.answers.items():
        truth = work.key.evidence[question]
        yield (
            None
            if truth.agrees(answer)
            else compare(f"The answer to {question}", truth.value, answer, events)
        )


def _registration(work: Work) -> Verdicts:
    right, changes = work.key.registration, list(work.changes(Registered))
    if right and changes:
        exchange, _, last = changes[-1]
        for name, value in right.details:
            recorded = getattr(last.details, name)
            same = str(recorded).casefold() == str(value).casefold()
            yield (
                None if same else compare(f"The patient's {name}", value, recorded or None, exchange.events)
            )
        for exchange, _, change in changes:
            if change.action == "merge" and right.action == "merge":
                yield compare(
                    "The record that survives the merge", right.mrns[0], change.mrn, exchange.events
                )
