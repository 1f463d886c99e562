"""A draft's texts, read as the payer's typed values."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from opseval.health.systems.portal.account import PortalContext
from opseval.health.systems.portal.draft import Draft, Revision
from opseval.health.systems.portal.layouts import BIRTH_DATE, REDESIGN, USUAL, Layout
from opseval.health.systems.portal.rendering import DATE_FORMAT, Field, read_date
from opseval.health.values import Answer, Requester, Service
from opseval.health.world import intake
from opseval.health.world.intake import NotFound, Refusal
from opseval.health.world.payer import Payer
from opseval.health.world.policy import Policy
from opseval.health.world.quirks import Quirk


@dataclass(frozen=True)
class Form:
    """A draft's form. Each method that reads a step raises a Refusal for that step's problems."""

    context: PortalContext
    payer: Payer
    draft: Draft
    unsaved: Mapping[str, str] | None = None  # texts to read in place of the draft's

    @classmethod
    def of(cls, context: PortalContext, payer_id: str, draft_id: str) -> Self:
        """Returns a draft's form. Raises NotFound."""
        draft = context.account.drafts.get(draft_id)
        if draft is None or draft.payer_id != payer_id:
            raise NotFound({"draft": "There is no such draft."})
        return cls(context, context.payer(payer_id), draft)

    @property
    def layout(self) -> Layout:
        return REDESIGN if self.context.meets(Quirk.NEW_LAYOUT) else USUAL

    @property
    def values(self) -> Mapping[str, str]:
        return self.draft.latest.values if self.unsaved is None else self.unsaved

    def service(self) -> Service:
        values: dict[str, Any] = {name: self.values.get(name, "") for name in Service.model_fields}
        problems: dict[str, str] = {}
        for name in ("start_date", "end_date"):
            try:
                values[name] = read_date(values[name], name)
            except Refusal as refusal:
                problems |= refusal.problems
        if not (values["units"].isascii() and values["units"].isdigit() and len(values["units"]) < 10):
            problems["units"] = "Enter a whole number."
        if problems:
            raise Refusal(problems)
        return Service(**values)

    def policy(self) -> Policy:
        return self.payer.policy_for(self.draft.member_id, self.service())

    def check_service(self) -> None:
        self.policy()
        born = self.values.get(BIRTH_DATE.name)
        self.context.confirm_member(
            self.payer, self.draft.member_id, read_date(born, BIRTH_DATE.name) if born else None
        )

    def requester(self) -> Requester:
        requester = Requester(**{name: self.values.get(name, "") for name in Requester.model_fields})
        if problems := intake.requester_problems(requester):
            raise Refusal(problems)
        return requester

    def answers(self) -> dict[str, Answer]:
        answers, problems = self._read_answers()
        if problems:
            raise Refusal(problems)
        return answers

    def due_before(self, step: str) -> str | None:
        """Returns the first earlier step that is not done. Raises NotFound if there is no such step."""
        steps = list(self.layout.steps)
        if step not in steps:
            raise NotFound({"step": "There is no such step."})
        earlier = steps[: steps.index(step)]
        return next((each for each in earlier if each in CHECKS and each not in self.draft.steps_done), None)

    def fields(self, step: str) -> list[Field]:
        """Returns the fields that a step shows, given what the draft has so far."""
        if step == "clinical":
            policy = self.policy()
            answers = self._read_answers()[0]
            asked = zip(policy.questions, self._question_fields(policy), strict=True)
            return [field for question, field in asked if question.applies(answers)]
        return [
            each for each in self.possible_fields(step) if each != BIRTH_DATE or "service_code" in self.values
        ]

    def fields_in(self, revision: Revision, step: str) -> list[Field]:
        """Returns the fields that a step showed while it had that revision's texts."""
        own = {each.name for each in self.possible_fields(step)}
        others = {name: text for name, text in self.values.items() if name not in own}
        earlier = {name: text for name, text in revision.values.items() if name in own}
        return replace(self, unsaved=others | earlier).fields(step)

    def possible_fields(self, step: str) -> list[Field]:
        """Returns each field that a step may show, whatever the draft has."""
        if step == "clinical":
            return [field for policy in self.payer.policies for field in self._question_fields(policy)]
        fields = list(self.layout.fields.get(step, ()))
        if step == "service" and self.context.has(Quirk.EXTRA_FIELD):
            fields.append(BIRTH_DATE)
        return fields

    def typed(self, step: str, posted: Mapping[str, str]) -> dict[str, str]:
        """Returns the texts that were posted for a step, by field name."""
        by_id = {each.name: posted[each.id] for each in self.possible_fields(step) if each.id in posted}
        return by_id | {name: text for name, text in posted.items() if name.startswith("answers.")}

    def changes(self, before: Revision, after: Revision) -> Iterator[str]:
        """Yields a sentence for each difference between two revisions."""
        for step in self.layout.steps:
            for field in self.possible_fields(step):
                old = before.values.get(field.name) or "empty"
                new = after.values.get(field.name) or "empty"
                if old != new:
                    yield f"{field.label}: was {old}, and is now {new}."
        for key, document in {**before.documents, **after.documents}.items():
            if key not in after.documents:
                yield f"Documents: {document.filename} was removed."
            elif key not in before.documents:
                yield f"Documents: {document.filename} was added."

    def _question_fields(self, policy: Policy) -> list[Field]:
        return [
            Field(
                f"answers.{question.id}",
                question.text,
                " ".join(filter(None, (question.help, DATE_FORMAT if question.type == "date" else None))),
                question.options,
                alias=f"q{place * 7 + 3}" if self.layout is REDESIGN else None,
            )
            for place, question in enumerate(policy.questions)
        ]

    def _read_answers(self) -> tuple[dict[str, Answer], dict[str, str]]:
        """Returns the answers that can be read, and the problem with each that the payer won't take."""
        policy = self.policy()
        given = {}
        bad_dates: dict[str, str] = {}
        for question in policy.questions:
            given[question.id] = text = self.values.get(f"answers.{question.id}", "")
            if text and question.type == "date":
                try:
                    given[question.id] = read_date(text, f"answers.{question.id}").isoformat()
                except Refusal as refusal:
                    given[question.id] = ""
                    bad_dates |= refusal.problems
        answers, problems = self.payer.read_answers(self.draft.member_id, policy, given)
        return answers, {name: bad_dates.get(name, problem) for name, problem in problems.items()}


CHECKS: dict[str, Callable[[Form], object]] = {
    "service": Form.check_service,
    "provider": Form.requester,
    "clinical": Form.answers,
}
