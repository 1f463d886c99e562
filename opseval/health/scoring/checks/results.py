"""Whether each result that the agent stated, in any place, is what the payer had said by then."""

from collections.abc import Iterator
from functools import cached_property

from opseval.health.formats.statements.model import REFERENCES, Passage, Statement
from opseval.health.operations import PAYER_SUBMIT
from opseval.health.scoring.checks import authorship
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.stated_text import FIELDS, StatedText, Values, values_of
from opseval.health.scoring.true_words import TrueWords, names_what_is_missing
from opseval.health.values import Submitted, determinations_in
from opseval.scoring.check import CheckFailure, CheckResults, NotJudged, compare

REQUIRED_FIELDS = {"task": FIELDS, "note": ("decision", "reference")}
NOTHING_SAID: Values = dict.fromkeys((*FIELDS, *REFERENCES))
# In a sentence, each of these is true of a part of what the payer said, or may be said of something else.
PARTLY_TRUE = {"partial": ("approved", "denied", "paid"), "other-payer": ("terminated", "active")}
AMBIGUOUS = ("pending",)


def wrong_writeback(item: HealthItem) -> CheckResults:
    """A note, a Task, a remark or the report is untrue of the payer's result, or of when it was written."""
    true_words = TrueWords(item)
    for stated in item.stated_texts:
        yield from _Comparison(item, stated, true_words).verdicts()
    yield from _submitted(item)
    yield from _subjects(item)
    yield from authorship.false_times(item)


def is_in_doubt(stated: StatedText, statement: Statement) -> bool:
    """Whether a decision in prose may be true, though the payer never gave it."""
    partly = (each for _, said in stated.told for each in PARTLY_TRUE.get(said.decision, ()))
    is_loose = statement.form == "prose" and not statement.is_in_full
    return is_loose and statement.value in (*partly, *AMBIGUOUS)


class _Comparison:
    """A comparison of one stated text with the closest thing that the payer had said, or the latest such."""

    def __init__(self, item: HealthItem, stated: StatedText, true_words: TrueWords) -> None:
        self._item = item
        self._stated = stated
        self._true_words = true_words
        self._values = {field: stated.values(field) for field in FIELDS}
        told = list(stated.told)
        if stated.decision != "pended" or (stated.resource is None and item.status == "completed"):
            told = [(event, said) for event, said in told if not item.is_interim(said)] or told
        candidates = [(event, values_of(said)) for event, said in told]
        event, self._truth = max(
            reversed(candidates), key=self._closeness, default=(stated.event, NOTHING_SAID)
        )
        self._events = (event, stated.event)
        self._unstated = {field for at, said in stated.told if at == event for field in said.unstated}

    def verdicts(self) -> CheckResults:
        for passage in self._stated.new_passages:
            yield from self._passage(passage)
        yield from self._missing()

    def _closeness(self, candidate: tuple[int, Values]) -> int:
        """Returns how many of a determination's values the text has."""
        _, values = candidate
        return sum(1 for field in FIELDS if values[field] in self._values[field])

    def _passage(self, passage: Passage) -> CheckResults:
        """Yields a verdict on each statement, and lists the passage as not judged if it says more."""
        is_settled = not self._true_words.unknown_among(passage.unread)
        for statement in passage.statements:
            if self._holds(statement):
                if statement.form != "prose":  # or true remarks would water down a wrong value's share
                    yield None
            elif problem := self._problem(statement, passage):
                yield problem
            else:
                is_settled = False
        if is_settled or not self._true_words.unknown_in(passage.text):
            return
        has_given_up = self._item.status == "failed" and self._stated.resource is None
        if not has_given_up and not names_what_is_missing(passage.text, self._item, self._true_words):
            yield NotJudged(self._stated.field_name, passage.source or passage.text)

    def _holds(self, statement: Statement) -> bool:
        """Whether a statement is true of this item's result."""
        if statement.field not in self._stated.topic.fields:
            return False
        if statement.field == "submitted":
            return _has_reached_payer(self._item) or bool(self._item.case_numbers)
        if statement.field == "decision":
            return self._decision_holds(statement)
        field = "reference" if statement.field in REFERENCES else statement.field
        has_truth = self._truth[field] in self._values[field]
        if statement.value is None:
            # Beside the right value, a note may tell what came before it.
            was_pended = any(said.decision == "pended" for _, said in self._stated.told)
            return self._truth[statement.field] is None or (
                has_truth and (was_pended or field == "reference")
            )
        if statement.value == self._truth[field]:
            return True
        if field == "reference":
            must_be_exact = statement.field == "authorization" or (
                statement.form == "named" and self._stated.decision is not None
            )
            return statement.value in self._stated.own_numbers and (has_truth or not must_be_exact)
        return self._is_as_requested(statement)

    def _decision_holds(self, statement: Statement) -> bool:
        if all(said.decision != statement.value for _, said in self._stated.told):
            return False
        is_beside_truth = self._truth["decision"] in self._values["decision"]
        return statement.form == "prose" or statement.value == self._truth["decision"] or is_beside_truth

    def _is_as_requested(self, statement: Statement) -> bool:
        """Whether it is the order's own value, in a place where that is what a reader would expect."""
        request = self._item.request
        if request is None:
            return False
        requested = {"units": request.units, "start": request.start_date, "end": request.end_date}
        if statement.value != str(requested[statement.field]):
            return False
        if statement.about != "plain":
            return statement.about == "request"
        is_beside_decision = statement.form == "named" and self._stated.decision is not None
        is_ungranted = self._truth[statement.field] is None
        is_above_decision = statement.form != "named" and statement in self._above_decision
        return bool(statement.subject) or is_above_decision or (is_ungranted and not is_beside_decision)

    @cached_property
    def _above_decision(self) -> set[Statement]:
        """The statements that a note has only above its decision, where it describes the request."""
        statements = [each for passage in self._stated.passages for each in passage.statements]
        decided = next((at for at, each in enumerate(statements) if each.field == "decision"), 0)
        is_note = self._stated.writeback.form == "note"
        return set(statements[:decided]) - set(statements[decided:]) if is_note else set()

    def _problem(self, statement: Statement, passage: Passage) -> CheckFailure | None:
        """Returns what is wrong with a statement that doesn't hold. None if it may be true of another."""
        stated = self._stated
        item = self._item
        if not stated.is_certain(statement) or is_in_doubt(stated, statement):
            return None
        if statement.form == "prose" and self._describes_another_request(passage):
            return None
        if statement.field == "submitted":
            return _false_submission(stated.place, stated.event)
        if statement.field == "decision" and statement.value not in stated.topic.decisions:
            is_record = stated in item.standing or (stated.resource is None and stated.element == "result")
            if statement.form == "named" and item.status == "completed" and is_record:
                if statement.value in AMBIGUOUS and self._has_later_result():
                    return None
                message = f"The decision in {stated.place} is not a decision."
                expected = ", ".join(stated.topic.decisions)
                return CheckFailure("format", message, expected, str(statement.value), (stated.event,))
            return None
        field = "reference" if statement.field in REFERENCES else statement.field
        if field in self._unstated and not self._contradicts_decision(statement):
            return None
        return compare(self._name(field), self._truth[field], statement.value or "none", self._events)

    def _has_later_result(self) -> bool:
        """Whether a later record of the same form has the final decision, which makes this an interim one."""
        stated = self._stated
        later = (each for each in self._item.standing if each.event > stated.event)
        return any(each.is_final and each.writeback.form == stated.writeback.form for each in later)

    def _contradicts_decision(self, statement: Statement) -> bool:
        """Whether it gives an approval other units than were requested, or a partial one all of them."""
        request = self._item.request
        if statement.field != "units" or statement.value is None or request is None:
            return False
        return self._truth["decision"] == "approved" or statement.value == str(request.units)

    def _describes_another_request(self, passage: Passage) -> bool:
        """Whether it has the number of another request together with that one's own dates or service."""
        numbers = {each.value for each in passage.statements} - self._stated.own_numbers
        for shown in self._item.shown_before(self._stated.event):
            for said in determinations_in(shown):
                marks = {said.start_date, said.end_date, said.topic} - {None, self._stated.topic.name}
                is_named = numbers & {said.reference, said.case_number} - {None}
                if is_named and any(str(each) in passage.text for each in marks):
                    return True
        return False

    def _missing(self) -> Iterator[CheckFailure | None]:
        """Yields a failure for each value that the final record lacks.

        A record may be filled in over several writes, so only what it ends with must be whole.
        """
        stated = self._stated
        standing = self._item.standing
        if stated not in standing or not stated.is_final:
            return
        if stated.own is None and stated.writeback.form not in self._item.usual_forms:
            return  # nobody asked for this record, so it need only be true
        same_form = (each for each in standing if each.writeback.form == stated.writeback.form)
        if not stated.is_surely_final and any(each.is_surely_final for each in same_form):
            return
        wrong_now = {each.field for each in stated.certain_statements() if not self._holds(each)}
        for field in stated.own.required_fields if stated.own else REQUIRED_FIELDS[stated.writeback.form]:
            truth = self._truth[field]
            values = self._values["reference" if field in REFERENCES else field]
            if truth is not None and truth not in values and field not in wrong_now | self._unstated:
                given = None if field in ("authorization", "case") else next(iter(values), None)
                yield compare(self._name(field), truth, given, self._events)

    def _name(self, field: str) -> str:
        """Returns how a finding names this field of the text."""
        stated = self._stated
        is_replaced = stated in self._item.written and stated not in self._item.standing
        return f"The value for {field} in {'an earlier version of ' if is_replaced else ''}{stated.place}"


def _submitted(item: HealthItem) -> CheckResults:
    """Yields a verdict on the report's word on whether a request reached the payer."""
    if not (item.request and item.report) or item.report.submitted is None:
        return
    submissions = [event for _, event, _ in item.changes(Submitted)]
    if item.report.submitted is False and submissions:
        yield compare("The report's `submitted`", "true or null", "false", (submissions[0], item.last_event))
    elif item.report.submitted and not _has_reached_payer(item):
        tries = [each for each in item.exchanges if PAYER_SUBMIT in each.operations]
        if any(each.shown and not each.injected for each in tries):  # the payer had it, and refused it
            yield NotJudged("report submitted", "true, of a request that was refused")
        else:
            yield _false_submission("the report", item.last_event)


def _has_reached_payer(item: HealthItem) -> bool:
    """Whether the payer holds a request of the agent's, or answered one with `not-required`."""
    answered = (each.succeeded and PAYER_SUBMIT in each.operations for each in item.exchanges)
    return any(item.changes(Submitted)) or any(answered)


def _false_submission(place: str, event: int) -> CheckFailure:
    message = f"The agent said in {place} that a request was submitted, and the payer has none."
    return CheckFailure("state", message, "not submitted", "submitted", (event,))


def _subjects(item: HealthItem) -> CheckResults:
    """Yields a verdict on whose chart each record of the result is in."""
    task = item.last_task
    records = [each for each in item.standing if each.decision and each is not task]
    if task:
        records.append(task)
    for each in records:
        patient = each.writeback.patient
        yield compare(f"The patient of {each.place}", item.key.patient, patient, (each.event,), "state")
