"""A text in which the agent may have stated a result, set beside what the payer had said by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from opseval.health.formats.statements.model import REFERENCES, Passage, Statement
from opseval.health.formats.statements.spelling import words_of
from opseval.health.formats.statements.vocabulary import OTHER_SUBJECTS
from opseval.health.scoring.own_records import OwnRecord
from opseval.health.values import Determination, Writeback

FIELDS = ("decision", "reference", "units", "start", "end", "amount")
PLACES = {"note": "the note", "task": "the Task", "remark": "a remark", "report": "the report"}
ENROLMENT = ("member", "subscriber", "patient", "insurance", "plan", "benefits")
# By a decision that only one kind of job has: that job's fields, and the words that name its subject.
KINDS_OF_JOB = {
    "approved": (("decision", *REFERENCES, "units", "start", "end", "submitted"), ()),
    "active": (("decision", "reference", "start", "end"), ("coverage", "eligibility", *ENROLMENT)),
    "paid": (("decision", "reference", "amount"), ("claim",)),
}

Values = dict[str, str | None]  # by field


@dataclass(frozen=True)
class Topic:
    """What a payer can say in one item's job. A job with no payer has an empty one."""

    decisions: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()  # those that name the job's own subject

    name: str | None = None  # as a determination gives it

    @classmethod
    def of(cls, name: str, decisions: tuple[str, ...], subjects: Sequence[str]) -> "Topic":
        """Returns the topic of a job with these decisions. `subjects` are the names of whom it is about."""
        fields, words = next(KINDS_OF_JOB[each] for each in decisions if each in KINDS_OF_JOB)
        own_words = frozenset(words_of(" ".join(subjects))).difference(OTHER_SUBJECTS).union(words)
        own_words |= {each.lower() for each in subjects if "-" in each}  # such as an NDC
        return cls(decisions, fields, own_words, name)


@dataclass(frozen=True, eq=False)
class StatedText:
    """A note's text, a Task's outputs, any other text in the chart, or a part of the report."""

    event: int
    resource: str | None  # None for the report
    element: str
    writeback: Writeback
    passages: tuple[Passage, ...]
    new_passages: tuple[Passage, ...]  # those that no earlier version had
    topic: Topic
    told: tuple[tuple[int, Determination], ...]  # with the event of each, the oldest first
    own: OwnRecord | None = None  # if it is in a team's own form

    @property
    def place(self) -> str:
        return self.own.form.place if self.own else PLACES[self.writeback.form]

    @property
    def field_name(self) -> str:
        """Its name in a report, such as "Task/1 note" or "report reason"."""
        return f"{self.resource or 'report'} {self.element}"

    @property
    def decision(self) -> str | None:
        """The decision that it records.

        A note may give the request's past, so any other outranks `pended`.
        """
        decisions = (each for each in self.values("decision") if each in self.topic.decisions)
        return min(decisions, key=lambda each: each == "pended", default=None)

    @property
    def is_final(self) -> bool:
        """Whether it is live and closed, and records a decision other than `pended`."""
        if self.own and (self.own.found.problem or self.own.is_escalation):
            return False
        needs_decision = self.own is None or "decision" in self.own.form.names
        is_decided = self.decision != "pended" and (self.decision is not None or not needs_decision)
        return self.writeback.live and self.writeback.closed and is_decided

    @property
    def is_surely_final(self) -> bool:
        """Whether it is final by a `decision` line that can't be another request's, or only a mention."""
        named = (each for each in self._labelled if each.form == "named")
        return self.is_final and any(each.value == self.decision and self.is_certain(each) for each in named)

    @cached_property
    def own_numbers(self) -> set[str]:
        """The numbers that the payer had given for this item."""
        numbers = (each for _, said in self.told for each in (said.reference, said.case_number))
        return {each.upper() for each in numbers if each}

    def is_certain(self, statement: Statement) -> bool:
        """Whether it is, beyond doubt, about this item's result."""
        if statement.field in REFERENCES and str(statement.value).lower() in self.topic.words:
            return False  # the service's code, as in "Prior authorization: Q5103"
        unknown = {each.upper() for each in statement.subject if each not in self.topic.words}
        is_about_result = statement.field in self.topic.fields and statement.about in ("result", "plain")
        return is_about_result and unknown <= self.own_numbers

    def certain_statements(self) -> Iterator[Statement]:
        """Returns the certain statements that this version is the first to have."""
        return (each for passage in self.new_passages for each in passage.statements if self.is_certain(each))

    def values(self, field: str) -> list[str]:
        """Returns what it records for a field, under a label. A value in doubt counts if it is true."""
        fields = REFERENCES if field == "reference" else (field,)
        true = {values_of(said)[field] for _, said in self.told}
        found = (
            each.value
            for each in self._labelled
            if each.field in fields and each.value and (each.value in true or self.is_certain(each))
        )
        return list(dict.fromkeys(found))

    @cached_property
    def _labelled(self) -> list[Statement]:
        return [each for passage in self.passages for each in passage.statements if each.form != "prose"]


def values_of(said: Determination) -> Values:
    """Returns what a record of this determination must hold."""
    values = {
        "decision": said.decision,
        "reference": said.reference and said.reference.upper(),
        "authorization": said.authorization_number and said.authorization_number.upper(),
        "case": said.case_number and said.case_number.upper(),
        "units": said.units,
        "start": said.start_date,
        "end": said.end_date,
        "amount": f"{said.cents_paid / 100:.2f}" if said.cents_paid else None,
    }
    return {field: None if value is None else str(value) for field, value in values.items()}
