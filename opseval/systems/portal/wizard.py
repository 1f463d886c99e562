"""The multi-step form for a new request. The payer receives nothing until the last step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from opseval.history.operations import Operation
from opseval.history.values import Answer, Requester, Service
from opseval.systems.portal.account import Draft, Visit
from opseval.systems.portal.pages import PAYER, SERVICE_CODE
from opseval.systems.portal.rendering import (
    DATE_FORMAT,
    Field,
    SignedIn,
    page,
    read_date,
    read_form,
    redirect,
    texts,
    uploaded,
)
from opseval.world import intake
from opseval.world.documents import check_count
from opseval.world.intake import NotFound, NotRequired, Refusal
from opseval.world.payer import Payer
from opseval.world.policy import Policy

DRAFT = f"{PAYER}/drafts/{{draft_id}}"
STEPS = {
    "service": "Service",
    "provider": "Provider",
    "clinical": "Clinical questions",
    "documents": "Documents",
    "review": "Review",
}
SERVICE_FIELDS = (
    SERVICE_CODE,
    Field("diagnosis_code", "Diagnosis code", "A billable ICD-10-CM code."),
    Field("units", "Units", "For the whole period."),
    Field("start_date", "Start date", DATE_FORMAT),
    Field("end_date", "End date", DATE_FORMAT),
)
PROVIDER_FIELDS = (
    Field("provider_npi", "Ordering provider NPI"),
    Field("contact_name", "Contact name"),
    Field("contact_phone", "Contact phone", "Ten digits, with no punctuation."),
)

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Form:
    """A draft's texts, read as the payer's typed values. Each reader raises a Refusal for its own step."""

    payer: Payer
    draft: Draft

    def service(self) -> Service:
        values: dict[str, Any] = {each.name: self.draft.values.get(each.name, "") for each in SERVICE_FIELDS}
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

    def requester(self) -> Requester:
        requester = Requester(**{each.name: self.draft.values.get(each.name, "") for each in PROVIDER_FIELDS})
        if problems := intake.requester_problems(requester):
            raise Refusal(problems)
        return requester

    def answers(self) -> dict[str, Answer]:
        answers, problems = self._read_answers()
        if problems:
            raise Refusal(problems)
        return answers

    def fields(self, step: str) -> list[Field]:
        if step != "clinical":
            return list({"service": SERVICE_FIELDS, "provider": PROVIDER_FIELDS}.get(step, ()))
        answers = self._read_answers()[0]
        return [
            Field(
                f"answers.{question.id}",
                question.text,
                " ".join(filter(None, (question.help, DATE_FORMAT if question.type == "date" else None))),
                question.options,
            )
            for question in self.policy().questions
            if question.applies(answers)
        ]

    def _read_answers(self) -> tuple[dict[str, Answer], dict[str, str]]:
        policy, given = self.policy(), {}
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
    "service": Form.policy,
    "provider": Form.requester,
    "clinical": Form.answers,
}


@router.post(f"{PAYER}/drafts", name=Operation.DRAFT)
async def start(visit: SignedIn, payer_id: str, request: Request) -> Response:
    payer = visit.payer(payer_id)
    member = payer.member(texts(await read_form(visit, request)).get("member_id", ""))
    draft = Draft(f"D{len(visit.account.drafts) + 1001}", payer.id, member.member_id)
    visit.account.drafts[draft.id] = draft
    return _go(visit, draft, "service")


@router.post(f"{DRAFT}/upload", name=Operation.ATTACH)
async def upload(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form, posted = _open(visit, payer_id, draft_id), await read_form(visit, request)
    if detour := _detour(visit, form.draft, "documents"):
        return detour
    try:
        check_count(len(form.draft.documents) + 1)
        form.draft.documents.append(await uploaded(posted))
    except Refusal as refusal:
        return _step_page(visit, form, "documents", problems=refusal.problems)
    return _go(visit, form.draft, "documents")


@router.post(f"{DRAFT}/remove", name=Operation.DRAFT)
async def remove(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    draft = _open(visit, payer_id, draft_id).draft
    position = texts(await read_form(visit, request)).get("position")
    draft.documents = [each for index, each in enumerate(draft.documents) if str(index) != position]
    return _go(visit, draft, "documents")


@router.post(f"{DRAFT}/submit", name=Operation.SUBMIT)
async def submit(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form, values = _open(visit, payer_id, draft_id), texts(await read_form(visit, request))
    draft = form.draft
    if detour := _detour(visit, draft, "review"):
        return detour
    try:
        if "attest" not in values:
            raise Refusal({"attest": "Tick the box to attest that the request is accurate."})
        parts = (form.service(), form.requester(), form.answers(), draft.documents)
        case = form.payer.submit(draft.member_id, *parts, confirm_duplicate="confirm_duplicate" in values)
    except Refusal as refusal:
        return _step_page(visit, form, "review", problems=refusal.problems)
    draft.case_number = case.number
    return redirect(visit, f"/payers/{payer_id}/requests/{case.number}?done=submit")


@router.get(f"{DRAFT}/{{step}}", name=Operation.DRAFT)
async def show_step(visit: SignedIn, payer_id: str, draft_id: str, step: str) -> Response:
    form = _open(visit, payer_id, draft_id)
    return _detour(visit, form.draft, step) or _step_page(visit, form, step)


@router.post(f"{DRAFT}/{{step}}", name=Operation.DRAFT)
async def save_step(visit: SignedIn, payer_id: str, draft_id: str, step: str, request: Request) -> Response:
    form, values = _open(visit, payer_id, draft_id), texts(await read_form(visit, request))
    draft = form.draft
    if detour := _detour(visit, draft, step):
        return detour
    asked = {each.name for each in form.fields(step)}
    draft.values |= {
        name: text for name, text in values.items() if name in asked or name.startswith("answers.")
    }
    draft.steps_done -= {step, "clinical"} if step == "service" else {step}
    try:
        CHECKS.get(step, Form.policy)(form)
    except Refusal as refusal:
        if isinstance(refusal, NotRequired):
            visit.told.append(refusal.determination)
        # A question that an answer has just brought up is news, not a mistake.
        problems = {
            name: text for name, text in refusal.problems.items() if name in asked or step != "clinical"
        }
        return _step_page(visit, form, step, problems=problems, follow_ups=not problems)
    draft.steps_done.add(step)
    return _go(visit, draft, [*STEPS, "review"][list(STEPS).index(step) + 1])


def _open(visit: Visit, payer_id: str, draft_id: str) -> Form:
    draft = visit.account.drafts.get(draft_id)
    if draft is None or draft.payer_id != payer_id:
        raise NotFound({"draft": "There is no such draft."})
    return Form(visit.payer(payer_id), draft)


def _detour(visit: Visit, draft: Draft, step: str) -> Response | None:
    """Where to go instead of a step. A draft is submitted once, so a browser's own resend is harmless."""
    if step not in STEPS:
        raise NotFound({"step": "There is no such step."})
    if draft.case_number:
        return redirect(visit, f"/payers/{draft.payer_id}/requests/{draft.case_number}?done=submit")
    earlier = list(STEPS)[: list(STEPS).index(step)]
    unfinished = next((each for each in earlier if each in CHECKS and each not in draft.steps_done), None)
    visit.refused = unfinished is not None
    return _go(visit, draft, unfinished) if unfinished else None


def _go(visit: Visit, draft: Draft, step: str) -> Response:
    return redirect(visit, f"/payers/{draft.payer_id}/drafts/{draft.id}/{step}")


def _step_page(visit: Visit, form: Form, step: str, **context: Any) -> Response:
    return page(
        visit,
        step if step in ("documents", "review") else "step",
        payer=form.payer,
        member=form.payer.member(form.draft.member_id),
        draft=form.draft,
        values=form.draft.values,
        form=form,
        fields=form.fields(step),
        step=step,
        steps=STEPS,
        **context,
    )
