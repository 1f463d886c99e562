"""What each call does on the payers' ledgers, and its answer in this portal's own words."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opseval.core.models import Frozen
from opseval.core.operations import DESCRIBE
from opseval.health import operations
from opseval.health.systems.second_portal import arguments
from opseval.health.values import Determination, Requester, Service
from opseval.health.world.intake import NotFound, Refusal
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.policy import Question

Json = dict[str, Any]
MAX_SUGGESTIONS = 8
STANDINGS = {"approved": "Certified", "partial": "Modified", "denied": "Not certified", "pended": "Open"}
# The form's label for each field of the payer's.
LABELS = {
    "member_id": "Subscriber number",
    "service_code": "Procedure",
    "diagnosis_code": "Condition",
    "units": "Quantity",
    "start_date": "From",
    "end_date": "To",
    "provider_npi": "Clinician's NPI",
    "contact_name": "Ordering clinician",
    "contact_phone": "Callback number",
}


@dataclass
class Calls:
    """One request's way to the payers that are on this portal, with the decisions that its answer tells."""

    payers: dict[str, Payer]
    told: list[Determination] = field(default_factory=list)

    def plans(self, _: Frozen) -> Json:
        return {"plans": [{"code": each.id, "name": each.name} for each in self.payers.values()]}

    def suggest(self, asked: arguments.Suggest) -> Json:
        kind = "service" if asked.kind == "procedure" else "diagnosis"
        found = (
            each
            for each in self._payer(asked).codes.search(asked.text)
            if each.kind == kind and each.billable
        )
        return {
            "suggestions": [{"code": each.code, "name": each.description} for each in found][:MAX_SUGGESTIONS]
        }

    def criteria(self, asked: arguments.Criteria) -> Json:
        payer = self._payer(asked)
        requirement = payer.requirement(asked.subscriber, asked.procedure)
        member = payer.member(asked.subscriber)
        name = f"{member.last_name}, {member.first_name}"
        if isinstance(requirement, Determination):
            self.told.append(requirement)
            return {"subscriber_name": name, "needed": False, "prompts": []}
        return {"subscriber_name": name, "needed": True, "prompts": list(map(_prompt, requirement.questions))}

    def send(self, sent: arguments.Precertification) -> Json:
        payer = self._payer(sent)
        if sent.born != payer.member(sent.subscriber).birth_date:
            raise Refusal({"born": "This is not the subscriber's date of birth."})
        service = Service(
            service_code=sent.procedure,
            diagnosis_code=sent.condition,
            units=sent.quantity,
            start_date=sent.from_day,
            end_date=sent.to_day,
        )
        phone = re.sub(r"[\s().+-]", "", sent.callback).removeprefix("1")
        requester = Requester(
            provider_npi=sent.clinician_npi, contact_name=sent.clinician_name, contact_phone=phone
        )
        try:
            case = payer.submit(
                sent.subscriber, service, requester, sent.replies, confirm_duplicate=sent.despite_duplicate
            )
        except Refusal as refusal:
            if type(refusal) is not Refusal:
                raise
            raise _with_labels(refusal, payer) from None
        return toast(f"Sent. Tracking number {case.number}.")

    def activity(self, asked: arguments.Activity) -> Json:
        cases = self._payer(asked).look_up(asked.subscriber)
        self.told += (each.determination for each in cases)
        return {"precertifications": [_summary(each) for each in reversed(cases)]}

    def add_record(self, sent: arguments.AddRecord) -> Json:
        case = self._payer(sent).attach(sent.tracking, sent.file.document())
        return toast(f"The record was added to {case.number}.")

    def appeal(self, sent: arguments.Appeal) -> Json:
        case = self._payer(sent).appeal(sent.tracking, [each.document() for each in sent.files])
        if case.appeal and not case.appeal.is_heard:
            return toast(f"The appeal of {case.number} came after its deadline, and is dismissed.", "error")
        return toast(f"The appeal of {case.number} was received.")

    def _payer(self, call: arguments.ForPlan) -> Payer:
        if call.plan not in self.payers:
            raise NotFound({"plan": "That plan is not on this portal."})
        return self.payers[call.plan]


class CallType(NamedTuple):
    """One kind of call."""

    operations: tuple[str, ...]
    arguments: type[Frozen]
    perform: Callable[[Calls, Any], Json]
    description: str


CALLS = {
    "plans": CallType((DESCRIBE,), Frozen, Calls.plans, "Lists the payers that are on this portal."),
    "suggest": CallType((operations.PAYER_CODES,), arguments.Suggest, Calls.suggest, "Finds a code."),
    "criteria": CallType(
        (operations.PAYER_REQUIREMENTS,),
        arguments.Criteria,
        Calls.criteria,
        "Says whether a precertification is needed, and gives its prompts.",
    ),
    "send": CallType(
        (operations.PAYER_SUBMIT,), arguments.Precertification, Calls.send, "Sends a new precertification."
    ),
    "activity": CallType(
        (operations.PAYER_LOOKUP,),
        arguments.Activity,
        Calls.activity,
        "Lists a subscriber's precertifications.",
    ),
    "add-record": CallType(
        (operations.PAYER_ATTACH,),
        arguments.AddRecord,
        Calls.add_record,
        "Adds a record to a precertification.",
    ),
    "appeal": CallType(
        (operations.PAYER_SUBMIT, operations.PAYER_APPEAL),
        arguments.Appeal,
        Calls.appeal,
        "Appeals a denial.",
    ),
}


def toast(text: str, tone: str = "success") -> Json:
    return {"toast": {"tone": tone, "text": text}}


def _with_labels(refusal: Refusal, payer: Payer) -> Refusal:
    """Returns a refusal whose reasons start with their fields' labels, since a toast stands by no field."""
    questions = (question for policy in payer.policies for question in policy.questions)
    labels = LABELS | {each.id: each.text for each in questions}
    named = ((labels.get(name.removeprefix("answers."), name), why) for name, why in refusal.problems.items())
    return Refusal({label: f"“{label}”: {why}" for label, why in named})


def _prompt(question: Question) -> Json:
    return {
        "key": question.id,
        "text": question.text,
        "hint": question.help,
        "kind": question.type,
        "choices": question.options,
        "shown_if": question.when,
    }


def _summary(case: PayerCase) -> Json:
    said = case.determination
    sent = case.submission
    appeals = case.appeal.received_at if case.appeal else ()
    return {
        "tracking": case.number,
        "standing": STANDINGS[said.decision],
        "procedure": sent.service_code,
        "quantity": sent.units,
        "from_day": str(sent.start_date),
        "to_day": str(sent.end_date),
        "certification": said.authorization_number,
        "certified_quantity": said.units,
        "certified_from": said.start_date and str(said.start_date),
        "certified_to": said.end_date and str(said.end_date),
        "remarks": said.reason,
        "awaiting": [each.description for each in case.wanted],
        "records": [each.filename for each in case.documents],
        "can_appeal": case.appeal is not None,
        "appeals": [f"{each:%Y-%m-%d %H:%M} UTC" for each in appeals],
    }
