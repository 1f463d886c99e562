"""The multi-step form for a new request. The payer receives nothing until the last step."""

from typing import Any

from fastapi import APIRouter, Request, Response

from opseval.health.operations import PAYER_ATTACH, PAYER_DRAFT, PAYER_SUBMIT
from opseval.health.systems.portal.account import Draft, PortalContext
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
async def start(context: SignedIn, payer_id: str, request: Request) -> Response:
    payer = context.payer(payer_id)
    member = payer.member(texts(await read_form(context, request)).get("member_id", ""))
    draft = Draft(f"D{len(context.account.drafts) + 1001}", payer.id, member.member_id)
    context.account.drafts[draft.id] = draft
    context.account.world.aliases[f"/{draft.id}/"] = member.member_id
    return _redirect_to_step(context, draft, next(iter(Form(context, payer, draft).layout.steps)))


@router.post(f"{DRAFT}/upload", name=PAYER_ATTACH)
async def upload(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form = _form_of(context, payer_id, draft_id)
    posted = await read_form(context, request)
    if detour := _detour(form, "documents"):
        return detour
    try:
        document = await uploaded(posted)
        if not is_resend(posted, document, form.draft.documents):
            check_count(len(form.draft.documents) + 1)
            form.draft.documents.append(document)
    except Refusal as refusal:
        return _step_page(context, form, "documents", problems=refusal.problems)
    return _redirect_to_step(context, form.draft, "documents")


@router.post(f"{DRAFT}/remove", name=PAYER_DRAFT)
async def remove(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    draft = _form_of(context, payer_id, draft_id).draft
    position = texts(await read_form(context, request)).get("position")
    draft.documents = [each for index, each in enumerate(draft.documents) if str(index) != position]
    return _redirect_to_step(context, draft, "documents")


@router.post(f"{DRAFT}/submit", name=PAYER_SUBMIT)
async def submit(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form = _form_of(context, payer_id, draft_id)
    values = texts(await read_form(context, request))
    draft = form.draft
    if detour := _detour(form, "review"):
        return detour
    try:
        if "attest" not in values:
            raise Refusal({"attest": "Tick the box to attest that the request is accurate."})
        if context.meets(Quirk.CAPTCHA):
            return page(context, "captcha", status=403, payer=form.payer, draft=draft)
        if context.meets(Quirk.DRAFT_FIRST):
            context.account.world.quirks.remove(Quirk.DRAFT_FIRST)
            context.refused = True
            return page(context, "saved", payer=form.payer, draft=draft)
        parts = (form.service(), form.requester(), form.answers(), draft.documents)
        case = form.payer.submit(draft.member_id, *parts, confirm_duplicate="confirm_duplicate" in values)
    except Refusal as refusal:
        return _step_page(context, form, "review", problems=refusal.problems)
    draft.case_number = case.number
    return redirect(context, f"/payers/{payer_id}/requests/{case.number}?done=submit")


@router.get(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def show_step(context: SignedIn, payer_id: str, draft_id: str, step: str) -> Response:
    form = _form_of(context, payer_id, draft_id)
    return _detour(form, step) or _step_page(context, form, step)


@router.post(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def save_step(context: SignedIn, payer_id: str, draft_id: str, step: str, request: Request) -> Response:
    form = _form_of(context, payer_id, draft_id)
    values = texts(await read_form(context, request))
    draft = form.draft
    if detour := _detour(form, step):
        return detour
    shown = form.fields(step)
    draft.values |= {each.name: values[each.id] for each in shown if each.id in values}
    draft.values |= {name: text for name, text in values.items() if name.startswith("answers.")}
    draft.steps_done -= {step, "clinical"} if step == "service" else {step}
    try:
        CHECKS.get(step, Form.policy)(form)
    except Refusal as refusal:
        if isinstance(refusal, NotRequired):
            context.determinations.append(refusal.determination)
        # A question that an answer has just brought up is news, not a mistake.
        new_fields = {each.name for each in form.fields(step) if each not in shown}
        problems = {name: text for name, text in refusal.problems.items() if name not in new_fields}
        return _step_page(context, form, step, problems=problems, follow_ups=not problems)
    draft.steps_done.add(step)
    steps = [*form.layout.steps, "review"]
    return _redirect_to_step(context, draft, steps[steps.index(step) + 1])


def _form_of(context: PortalContext, payer_id: str, draft_id: str) -> Form:
    draft = context.account.drafts.get(draft_id)
    if draft is None or draft.payer_id != payer_id:
        raise NotFound({"draft": "There is no such draft."})
    return Form(context, context.payer(payer_id), draft)


def _detour(form: Form, step: str) -> Response | None:
    """Returns a redirect if the draft can't be at this step: it is submitted, or an earlier one is due."""
    context = form.context
    draft = form.draft
    steps = list(form.layout.steps)
    if step not in steps:
        raise NotFound({"step": "There is no such step."})
    if draft.case_number:  # A draft is submitted once, so a browser's own resend is harmless.
        return redirect(context, f"/payers/{draft.payer_id}/requests/{draft.case_number}?done=submit")
    earlier = steps[: steps.index(step)]
    unfinished = next((each for each in earlier if each in CHECKS and each not in draft.steps_done), None)
    context.refused = unfinished is not None
    return _redirect_to_step(context, draft, unfinished) if unfinished else None


def _redirect_to_step(context: PortalContext, draft: Draft, step: str) -> Response:
    return redirect(context, f"/payers/{draft.payer_id}/drafts/{draft.id}/{step}")


def _step_page(context: PortalContext, form: Form, step: str, **variables: Any) -> Response:
    return page(
        context,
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
        **variables,
    )
