"""Completes the policy in a therapy's file, and refuses one whose rules don't fit the therapy."""

from collections.abc import Iterator

from opseval.core import files
from opseval.core.errors import suggestion
from opseval.health.workflows.therapies.file_format import PolicyFile, QuestionFile
from opseval.health.workflows.therapies.therapy import Therapy
from opseval.health.world.policy import Policy, Question, Rule

REQUEST_TYPES = {
    "service_code": "choice",
    "diagnosis_code": "choice",
    "units": "number",
    "start_date": "date",
    "end_date": "date",
}
CODE_KINDS = {"service_code": "service", "diagnosis_code": "diagnosis"}
HOW_TO_TEST = {
    "choice": "`one_of`",
    "number": "`at_least` or `at_most`",
    "date": "`until`, with `at_least` or `at_most`",
}


class PolicyReader:
    """A reader of one file's policy."""

    def __init__(self, written: PolicyFile, therapy: Therapy, document: files.Document) -> None:
        self._written = written
        self._therapy = therapy
        self._document = document

    def read(self, title: str) -> Policy:
        """Returns the policy. Limits that the file leaves out are 1, for the caller to work out."""
        written = self._written
        criteria = [
            self._checked(each, ("policy", "criteria", place)).model_dump(exclude_defaults=True)
            | {"denial": each.denial or f"The criterion on {next(each.tests()).field} is not met."}
            for place, each in enumerate(written.criteria)
        ]
        note = f"{self._therapy.specialty.lower()} progress note"
        usual_document = {"description": f"The latest {note} (LOINC 11506-3)", "heading": note.capitalize()}
        content = {
            "title": written.title or title,
            "services": list(self._therapy.order.codes),
            "questions": list(self._questions()),
            "criteria": criteria,
            "documents": written.documents or [usual_document],
            "max_units": written.max_units or 1,
            "valid_days": written.valid_days or 1,
        }
        return self._document.parse(Policy, content, ("policy",))

    def _questions(self) -> Iterator[Question]:
        """Yields the file's questions, or else those that its criteria test, in the order of the evidence."""
        offered = self._therapy.offered
        tested = {
            name.strip().lower()
            for criterion in self._written.criteria
            for each in criterion.tests()
            for name in (each.field, each.until or "")
        }
        chosen = self._written.questions or [QuestionFile(id=each) for each in offered if each in tested]
        asked: list[str] = []
        for place, written in enumerate(chosen):
            at = ("policy", "questions", place)
            if written.id not in offered or written.id in asked:
                problem = f"no evidence answers {written.id}; {suggestion(written.id, offered)}"
                raise self._document.error(at, "it is asked twice" if written.id in asked else problem)
            evidence, offer = offered[written.id]
            first = next(evidence.offered()).question
            own = written.model_dump(exclude_none=True)
            if first.id in asked and first.options == ("yes", "no") and first.id != written.id:
                own.setdefault("when", {first.id: "yes"})  # what never happened has no date
            if written.text:
                own.setdefault("help", None)
            for name, answer in own.get("when", {}).items():
                if name not in asked or answer not in offered[name][1].question.options:
                    raise self._document.error((*at, "when"), f"no earlier question {name} can be {answer}")
            asked.append(written.id)
            yield offer.question.model_copy(update=own)
        for name in sorted(tested.intersection(offered).difference(asked)):
            raise self._document.error(("policy", "questions"), f"a criterion tests {name}; add it here")

    def _checked(self, rule: Rule, at: files.Place) -> Rule:
        """Returns a rule with each name and value in its one spelling. Raises a UsageError for a mistake."""
        if not rule.field:
            key = "any_of" if rule.any_of else "all_of"
            inner = (self._checked(each, (*at, key, place)) for place, each in enumerate(getattr(rule, key)))
            return Rule.model_validate({key: tuple(inner)})

        types = REQUEST_TYPES | {
            name: each.question.type for name, (_, each) in self._therapy.offered.items()
        }
        fields = {key: getattr(rule, key).strip().lower() for key in ("field", "until") if getattr(rule, key)}
        for key, name in fields.items():
            if name not in types:
                raise self._document.error((*at, key), f"nothing is named {name}; {suggestion(name, types)}")
            has_bound = rule.at_least is not None or rule.at_most is not None
            if types[name] != rule.tested_type or has_bound == bool(rule.one_of):
                raise self._document.error(
                    at, f"{name} is a {types[name]}; test it with {HOW_TO_TEST[types[name]]}"
                )
        one_of = [self._value(fields["field"], each, (*at, "one_of")) for each in rule.one_of]
        return Rule(**fields, one_of=tuple(one_of), at_least=rule.at_least, at_most=rule.at_most)

    def _value(self, field: str, value: str, at: files.Place) -> str:
        """Returns a value that a choice can have, in its one spelling."""
        if field in CODE_KINDS:
            known = self._therapy.codes.find("service" if field == "service_code" else "diagnosis", value)
            if known is None:
                where = "order.codes" if field == "service_code" else "diagnoses"
                raise self._document.error(at, f"the payer doesn't know {value}; add it to `{where}`")
            return known.code
        options = self._therapy.offered[field][1].question.options
        return self._document.choose("answer", value, options, at)
