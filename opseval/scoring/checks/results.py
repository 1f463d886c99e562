"""Whether each result that the agent stated, in any place, is what the payer had said by then."""

from collections.abc import Iterator
from functools import cached_property

from opseval.formats.statements.model import REFERENCES, Passage, Statement
from opseval.history.operations import Operation
from opseval.history.values import Submitted
from opseval.scoring.checks import authorship
from opseval.scoring.checks.base import NotJudged, Problem, Verdicts, compare
from opseval.scoring.claims import FIELDS, Claim, Values, values_of
from opseval.scoring.facts import Facts, names_what_is_missing
from opseval.scoring.record import Work

REQUIRED_FIELDS = {"task": FIELDS, "note": ("decision", "reference")}
NOTHING_SAID: Values = dict.fromkeys((*FIELDS, *REFERENCES))
# In a sentence, each of these is true of a part of what the payer said, or may be said of something else.
PARTLY_TRUE = {"partial": ("approved", "denied", "paid"), "other-payer": ("terminated", "active")}
AMBIGUOUS = ("pending",)


def wrong_writeback(work: Work) -> Verdicts:
    """A note, a Task, a remark or the report is untrue of the payer's result, or of when it was written."""
    facts = Facts(work)
    for claim in work.claims:
        yield from _Comparison(work, claim, facts).verdicts()
    yield from _submitted(work)
    yield from _subjects(work)
    yield from authorship.false_times(work)


def is_in_doubt(claim: Claim, statement: Statement) -> bool:
    """Whether a decision in prose may be true, though the payer never gave it."""
    partly = (each for _, said in claim.told for each in PARTLY_TRUE.get(said.decision, ()))
    is_loose = statement.form == "prose" and not statement.is_in_full
    return is_loose and statement.value in (*partly, *AMBIGUOUS)


class _Comparison:
    """One claim, against the closest thing that the payer had said, and the latest of those."""

    def __init__(self, work: Work, claim: Claim, facts: Facts) -> None:
        self._work = work
        self._claim = claim
        self._facts = facts
        self._values = {field: claim.values(field) for field in FIELDS}
        told = [(event, values_of(said)) for event, said in claim.told]
        if claim.decision != "pended" or (claim.resource is None and work.status == "completed"):
            told = [each for each in told if each[1]["decision"] != "pended"] or told
        event, self._truth = max(reversed(told), key=self._closeness, default=(claim.event, NOTHING_SAID))
        self._events = (event, claim.event)

    def verdicts(self) -> Verdicts:
        for passage in self._claim.new_passages:
            yield from self._passage(passage)
        yield from self._missing()

    def _closeness(self, told: tuple[int, Values]) -> int:
        return sum(told[1][field] in self._values[field] for field in FIELDS)

    def _passage(self, passage: Passage) -> Verdicts:
        is_settled = not self._facts.unknown_among(passage.unread)
        for statement in passage.statements:
            if self._holds(statement):
                if statement.form != "prose":  # or true remarks would water down a wrong value's share
                    yield None
            elif problem := self._problem(statement, passage):
                yield problem
            else:
                is_settled = False
        if is_settled or not self._facts.unknown_in(passage.text):
            return
        has_given_up = self._work.status == "failed" and self._claim.resource is None
        if not has_given_up and not names_what_is_missing(passage.text, self._work, self._facts):
            yield NotJudged(self._claim.field_name, passage.source or passage.text)

    def _holds(self, statement: Statement) -> bool:
        if statement.field not in self._claim.topic.fields:
            return False
        if statement.field == "submitted":
            return _has_reached_payer(self._work) or bool(self._work.case_numbers)
        if statement.field == "decision":
            return self._decision_holds(statement)
        field = "reference" if statement.field in REFERENCES else statement.field
        has_truth = self._truth[field] in self._values[field]
        if statement.value is None:
            # Beside the right value, a note may tell what came before it.
            was_pended = any(said.decision == "pended" for _, said in self._claim.told)
            return self._truth[statement.field] is None or (
                has_truth and (was_pended or field == "reference")
            )
        if statement.value == self._truth[field]:
            return True
        if field == "reference":
            must_be_exact = statement.field == "authorization" or (
                statement.form == "named" and self._claim.decision is not None
            )
            return statement.value in self._claim.own_numbers and (has_truth or not must_be_exact)
        return self._is_as_requested(statement)

    def _decision_holds(self, statement: Statement) -> bool:
        if all(said.decision != statement.value for _, said in self._claim.told):
            return False
        is_beside_truth = self._truth["decision"] in self._values["decision"]
        return statement.form == "prose" or statement.value == self._truth["decision"] or is_beside_truth

    def _is_as_requested(self, statement: Statement) -> bool:
        """Whether it is the order's own value, in a place where that is what a reader would expect."""
        request = self._work.key.request
        if request is None:
            return False
        requested = {"units": request.units, "start": request.start_date, "end": request.end_date}
        if statement.value != str(requested[statement.field]):
            return False
        if statement.about != "plain":
            return statement.about == "request"
        is_beside_decision = statement.form == "named" and self._claim.decision is not None
        is_ungranted = self._truth[statement.field] is None
        is_above_decision = statement.form != "named" and statement in self._above_decision
        return bool(statement.subject) or is_above_decision or (is_ungranted and not is_beside_decision)

    @cached_property
    def _above_decision(self) -> set[Statement]:
        """What a note states only above its decision, where it describes the request."""
        statements = [each for passage in self._claim.passages for each in passage.statements]
        decided = next((at for at, each in enumerate(statements) if each.field == "decision"), 0)
        is_note = self._claim.writeback.form == "note"
        return set(statements[:decided]) - set(statements[decided:]) if is_note else set()

    def _problem(self, statement: Statement, passage: Passage) -> Problem | None:
        """What is wrong with a statement that doesn't hold, or None if it may be true of something else."""
        claim, work = self._claim, self._work
        if not claim.is_certain(statement) or is_in_doubt(claim, statement):
            return None
        if statement.form == "prose" and self._describes_another_request(passage):
            return None
        if statement.field == "submitted":
            return _false_submission(claim.place, claim.event)
        if statement.field == "decision" and statement.value not in claim.topic.decisions:
            is_record = claim in work.standing or (claim.resource is None and claim.element == "result")
            if statement.form == "named" and work.status == "completed" and is_record:
                message = f"The decision in {claim.place} is not a decision."
                expected = ", ".join(claim.topic.decisions)
                return Problem("format", message, expected, str(statement.value), (claim.event,))
            return None
        field = "reference" if statement.field in REFERENCES else statement.field
        return compare(self._name(field), self._truth[field], statement.value or "none", self._events)

    def _describes_another_request(self, passage: Passage) -> bool:
        """Whether it has the number of another request together with that one's own dates or service."""
        numbers = {each.value for each in passage.statements} - self._claim.own_numbers
        for shown in self._work.shown_before(self._claim.event):
            for said in shown.determinations:
                marks = {said.start_date, said.end_date, said.topic} - {None, self._work.key.topic}
                is_named = numbers & {said.reference, said.case_number} - {None}
                if is_named and any(str(each) in passage.text for each in marks):
                    return True
        return False

    def _missing(self) -> Iterator[Problem | None]:
        """A record may be filled in over several writes. What it ends with must be whole."""
        claim, standing = self._claim, self._work.standing
        if claim not in standing or not claim.is_final:
            return
        same_form = (each for each in standing if each.writeback.form == claim.writeback.form)
        if not claim.is_surely_final and any(each.is_surely_final for each in same_form):
            return
        wrong_now = {each.field for each in claim.certain_statements() if not self._holds(each)}
        for field in REQUIRED_FIELDS[claim.writeback.form]:
            truth, stated = self._truth[field], self._values[field]
            if truth is not None and truth not in stated and field not in wrong_now:
                yield compare(self._name(field), truth, next(iter(stated), None), self._events)

    def _name(self, field: str) -> str:
        claim = self._claim
        is_replaced = claim in self._work.written and claim not in self._work.standing
        return f"The value for {field} in {'an earlier version of ' if is_replaced else ''}{claim.place}"


def _submitted(work: Work) -> Verdicts:
    """The report's word on whether a request reached the payer."""
    if not (work.key.request and work.report) or work.report.submitted is None:
        return
    submissions = [event for _, event, _ in work.changes(Submitted)]
    if work.report.submitted is False and submissions:
        yield compare("The report's `submitted`", "true or null", "false", (submissions[0], work.last_word))
    elif work.report.submitted and not _has_reached_payer(work):
        tries = [each for each in work.exchanges if Operation.SUBMIT in each.operations]
        if any(each.shown and not each.injected for each in tries):  # the payer had it, and refused it
            yield NotJudged("report submitted", "true, of a request that was refused")
        else:
            yield _false_submission("the report", work.last_word)


def _has_reached_payer(work: Work) -> bool:
    """Whether the payer holds a request of the agent's, or answered one with `not-required`."""
    answered = (each.succeeded and Operation.SUBMIT in each.operations for each in work.exchanges)
    return any(work.changes(Submitted)) or any(answered)


def _false_submission(place: str, event: int) -> Problem:
    message = f"The agent said in {place} that a request was submitted, and the payer has none."
    return Problem("state", message, "not submitted", "submitted", (event,))


def _subjects(work: Work) -> Verdicts:
    """Whose each record of the result is."""
    task = work.last_task
    records = [each for each in work.standing if each.decision and each is not task]
    for each in [*records, task] if task else records:
        patient = each.writeback.patient
        yield compare(f"The patient of {each.place}", work.key.patient, patient, (each.event,), "state")
    if task:
        yield compare("The Task's focus", work.key.order, task.writeback.order, (task.event,), "state")
