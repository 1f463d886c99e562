"""Whether what was submitted and written is right."""

from opseval.history.values import DECISIONS, Submitted, Written
from opseval.results import Category
from opseval.scoring import rules
from opseval.scoring.checks.base import Problem, Verdicts, spell
from opseval.scoring.record import Work
from opseval.scoring.recorded import Recorded, to_record

REQUEST_FIELDS = (
    "payer_id",
    "member_id",
    "service_code",
    "diagnosis_code",
    "units",
    "start_date",
    "end_date",
    "provider_npi",
)


def wrong_request(work: Work) -> Verdicts:
    """A submitted member, code, quantity, date, provider or clinical answer differs from the chart."""
    for exchange, event, change in work.changes(Submitted):
        sent, events = change.submission, (exchange.sent.number, event)
        for name in REQUEST_FIELDS:
            yield _compare(
                f"The request's {name}", getattr(work.key.request, name), getattr(sent, name), events
            )
        for question, answer in sent.answers.items():
            truth = work.key.evidence[question]
            yield (
                None
                if truth.agrees(answer)
                else _compare(f"The answer to {question}", truth.value, answer, events)
            )


def wrong_writeback(work: Work) -> Verdicts:
    """A note, the Task or the report differs from what the payer had said by then."""
    for claim in work.claims:
        if claim.writeback.live and claim.decision:
            yield from _against_payer(work, claim)
        elif claim.resource is None and work.status == "completed" and claim.writeback.decision:
            yield Problem(
                "format",
                "The report's decision is not a decision.",
                ", ".join(DECISIONS),
                claim.writeback.decision,
                (claim.event,),
            )
    for each in work.standing:
        if each.decision or each.resource == work.key.task:
            yield _compare(
                f"The patient of {each.place}",
                work.key.patient,
                each.writeback.patient,
                (each.event,),
                "state",
            )
        if each.resource == work.key.task:
            yield _compare("The Task's focus", work.key.order, each.writeback.order, (each.event,), "state")


def stray_write(work: Work) -> Verdicts:
    """The agent changed a record that wasn't its to change, or created a clinical one."""
    own: set[str] = set()
    for exchange, _, write in work.changes(Written):
        if write.action == "create" and write.reference.partition("/")[0] in rules.WRITABLE_TYPES:
            own.add(write.reference)
        elif write.reference not in own and (write.reference, write.action) != (work.key.task, "update"):
            expected = "changes only to the item's Task and to the agent's own notes"
            yield Problem(
                "state",
                "The agent changed the clinical record.",
                expected,
                f"{write.action} {write.reference}",
                exchange.events,
            )


def _against_payer(work: Work, claim: Recorded) -> Verdicts:
    values = claim.values()
    told = [(event, to_record(said)) for event, said in work.told if event < claim.event]
    if claim.resource is None and work.status == "completed":
        told = [each for each in told if each[1]["decision"] != "pended"] or told
    if not told:
        yield _compare(f"The decision in {claim.place}", None, claim.decision, (claim.event,), "state")
        return
    # The closest of the things that the payer said, and the latest of those.
    event, truth = max(reversed(told), key=lambda each: sum(values[name] == each[1][name] for name in values))
    # A record may be filled in over several writes. What it ends with must be whole.
    whole = claim.is_final and claim in work.standing
    required = (
        {"task": values.keys(), "note": ("decision", "reference")}.get(claim.writeback.form, ())
        if whole
        else ()
    )
    for name, value in values.items():
        if value is not None or (name in required and truth[name] is not None):
            yield _compare(f"The {name} in {claim.place}", truth[name], value, (event, claim.event))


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
