"""A draft's texts, read as the payer's typed values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opseval.health.systems.portal.account import Draft, PortalContext
from opseval.health.systems.portal.layouts import BIRTH_DATE, REDESIGN, USUAL, Layout
from opseval.health.systems.portal.rendering import DATE_FORMAT, Field, read_date
from opseval.health.values import Answer, Requester, Service
from opseval.health.world import intake
from opseval.health.world.intake import Refusal
from opseval.health.world.payer import Payer
from opseval.health.world.policy import Policy
from opseval.health.world.quirks import Quirk


@dataclass(frozen=True)
class Form:
    """A draft's form. Each method that reads a step raises a Refusal for that step's problems."""

    context: PortalContext
    payer: Payer
    draft: Draft

    @property
    def layout(self) -> Layout:
        return REDESIGN if self.context.meets(Quirk.NEW_LAYOUT) else USUAL

    def service(self) -> Service:
        values: dict[str, Any] = {name: self.draft.values.get(name, "") for name in Service.model_fields}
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
        born = self.draft.values.get(BIRTH_DATE.name)
        self.context.confirm_member(
            self.payer, self.draft.member_id, read_date(born, BIRTH_DATE.name) if born else None
        )

    def requester(self) -> Requester:
        requester = Requester(**{name: self.draft.values.get(name, "") for name in Requester.model_fields})
        if problems := intake.requester_problems(requester):
            raise Refusal(problems)
        return requester

    def answers(self) -> dict[str, Answer]:
        answers, problems = self._read_answers()
        if problems:
            raise Refusal(problems)
        return answers

    def fields(self, step: str) -> list[Field]:
        """Returns the fields that a step shows, given what the draft has so far."""
        if step == "clinical":
            return self._question_fields()
        fields = list(self.layout.fields.get(step, ()))
        if step == "service" and self.context.has(Quirk.EXTRA_FIELD) and "service_code" in self.draft.values:
            fields.append(BIRTH_DATE)
        return fields

    def _question_fields(self) -> list[Field]:
        answers = self._read_answers()[0]
        return [
            Field(
                f"answers.{question.id}",
                question.text,
                " ".join(filter(None, (question.help, DATE_FORMAT if question.type == "date" else None))),
                question.options,
                alias=f"q{place * 7 + 3}" if self.layout is REDESIGN else None,
            )
            for place, question in enumerate(self.policy().questions)
            if question.applies(answers)
        ]

    def _read_answers(self) -> tuple[dict[str, Answer], dict[str, str]]:
        """Returns the valid answers, and the problems with the others."""
        policy = self.policy()
        given = {}
        bad_dates: dict[str, str] = {}
        for question in policy.questions:
            given[question.id] = text = self.draft.values.get(f"answers.{question.id}", "")
            if text and question.type == "date":
                try:
                    given[question.id] = read_date(text, f"answers.{question.id}").isoformat()
                except Refusal as refusal:
                    given[question.id] = ""
                    bad_dates |= refusal.problems
        answers, problems = intake.read_answers(policy, given, self.payer.today)
        return answers, {name: bad_dates.get(name, problem) for name, problem in problems.items()}


CHECKS: dict[str, Callable[[Form], object]] = {
    "service": Form.check_service,
    "provider": Form.requester,
    "clinical": Form.answers,
}
