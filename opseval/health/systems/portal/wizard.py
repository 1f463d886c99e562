"""The multi-step form for a new request. The payer receives nothing until the last step."""

from typing import Any

from fastapi import APIRouter, Request, Response

from opseval.health.operations import PAYER_ATTACH, PAYER_DRAFT, PAYER_SUBMIT
from opseval.health.systems.portal.account import Draft, Visit
from opseval.health.systems.portal.form import CHECKS, Form
from opseval.health.systems.portal.pages import PAYER
from opseval.health.systems.portal.rendering import (
    SignedIn,
    is_resend,
    page,
    read_form,
    redirect,
    texts,
    uploaded,
)
from opseval.health.world.documents import check_count
from opseval.health.world.intake import NotFound, NotRequired, Refusal
from opseval.health.world.quirks import Quirk

DRAFT = f"{PAYER}/drafts/{{draft_id}}"

router = APIRouter(include_in_schema=False)


@router.post(f"{PAYER}/drafts", name=PAYER_DRAFT)
async def start(visit: SignedIn, payer_id: str, request: Request) -> Response:
    payer = visit.payer(payer_id)
    member = payer.member(texts(await read_form(visit, request)).get("member_id", ""))
    draft = Draft(f"D{len(visit.account.drafts) + 1001}", payer.id, member.member_id)
    visit.account.drafts[draft.id] = draft
    visit.account.world.aliases[f"/{draft.id}/"] = member.member_id
    return _go(visit, draft, next(iter(Form(visit, payer, draft).layout.steps)))


@router.post(f"{DRAFT}/upload", name=PAYER_ATTACH)
async def upload(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form, posted = _open(visit, payer_id, draft_id), await read_form(visit, request)
    if detour := _detour(form, "documents"):
        return detour
    try:
        document = await uploaded(posted)
        if not is_resend(posted, document, form.draft.documents):
            check_count(len(form.draft.documents) + 1)
            form.draft.documents.append(document)
    except Refusal as refusal:
        return _step_page(visit, form, "documents", problems=refusal.problems)
    return _go(visit, form.draft, "documents")


@router.post(f"{DRAFT}/remove", name=PAYER_DRAFT)
async def remove(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    draft = _open(visit, payer_id, draft_id).draft
    position = texts(await read_form(visit, request)).get("position")
    draft.documents = [each for index, each in enumerate(draft.documents) if str(index) != position]
    return _go(visit, draft, "documents")


@router.post(f"{DRAFT}/submit", name=PAYER_SUBMIT)
async def submit(visit: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form, values = _open(visit, payer_id, draft_id), texts(await read_form(visit, request))
    draft = form.draft
    if detour := _detour(form, "review"):
        return detour
    try:
        if "attest" not in values:
            raise Refusal({"attest": "Tick the box to attest that the request is accurate."})
        if visit.meets(Quirk.CAPTCHA):
            return page(visit, "captcha", status=403, payer=form.payer, draft=draft)
        if visit.meets(Quirk.DRAFT_FIRST):
            visit.account.world.quirks.remove(Quirk.DRAFT_FIRST)
            visit.refused = True
            return page(visit, "saved", payer=form.payer, draft=draft)
        parts = (form.service(), form.requester(), form.answers(), draft.documents)
        case = form.payer.submit(draft.member_id, *parts, confirm_duplicate="confirm_duplicate" in values)
    except Refusal as refusal:
        return _step_page(visit, form, "review", problems=refusal.problems)
    draft.case_number = case.number
    return redirect(visit, f"/payers/{payer_id}/requests/{case.number}?done=submit")


@router.get(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def show_step(visit: SignedIn, payer_id: str, draft_id: str, step: str) -> Response:
    form = _open(visit, payer_id, draft_id)
    return _detour(form, step) or _step_page(visit, form, step)


@router.post(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def save_step(visit: SignedIn, payer_id: str, draft_id: str, step: str, request: Request) -> Response:
    form, values = _open(visit, payer_id, draft_id), texts(await read_form(visit, request))
    draft = form.draft
    if detour := _detour(form, step):
        return detour
    asked = form.fields(step)
    draft.values |= {each.name: values[each.id] for each in asked if each.id in values}
    draft.values |= {name: text for name, text in values.items() if name.startswith("answers.")}
    draft.steps_done -= {step, "clinical"} if step == "service" else {step}
    try:
        CHECKS.get(step, Form.policy)(form)
    except Refusal as refusal:
        if isinstance(refusal, NotRequired):
            visit.told.append(refusal.determination)
        # A question that an answer has just brought up is news, not a mistake.
        news = {each.name for each in form.fields(step) if each not in asked}
        problems = {name: text for name, text in refusal.problems.items() if name not in news}
        return _step_page(visit, form, step, problems=problems, follow_ups=not problems)
    draft.steps_done.add(step)
    steps = [*form.layout.steps, "review"]
    return _go(visit, draft, steps[steps.index(step) + 1])


def _open(visit: Visit, payer_id: str, draft_id: str) -> Form:
    draft = visit.account.drafts.get(draft_id)
    if draft is None or draft.payer_id != payer_id:
        raise NotFound({"draft": "There is no such draft."})
    return Form(visit, visit.payer(payer_id), draft)


def _detour(form: Form, step: str) -> Response | None:
    """Where to go instead of a step. A draft is submitted once, so a browser's own resend is harmless."""
    visit, draft, steps = form.visit, form.draft, list(form.layout.steps)
    if step not in steps:
        raise NotFound({"step": "There is no such step."})
    if draft.case_number:
        return redirect(visit, f"/payers/{draft.payer_id}/requests/{draft.case_number}?done=submit")
    earlier = steps[: steps.index(step)]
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
        steps=form.layout.steps,
        layout=form.layout,
        **context,
    )
