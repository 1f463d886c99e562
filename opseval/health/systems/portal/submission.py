"""The last step of a new request, which gives the payer what was reviewed."""

from fastapi import APIRouter, Request, Response

from opseval.health.operations import PAYER_DRAFT, PAYER_SUBMIT
from opseval.health.systems.portal.draft_pages import DRAFT, detour, step_page, to_request, too_late
from opseval.health.systems.portal.form import Form
from opseval.health.systems.portal.rendering import SignedIn, page, read_form, redirect, texts
from opseval.health.world.intake import Refusal
from opseval.health.world.quirks import Quirk

STEP = "review"

router = APIRouter(include_in_schema=False)


@router.post(f"{DRAFT}/submit", name=PAYER_SUBMIT)
async def submit(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form = Form.of(context, payer_id, draft_id)
    posted = texts(await read_form(context, request))
    draft = form.draft
    if changes := list(form.changes(draft.revision(posted.get("revision")), draft.latest)):
        if draft.case_number:
            return too_late(form, {}, changes)
        return step_page(form, form.due_before(STEP) or STEP, status=409, unreviewed=changes)
    # A draft is submitted once, so a double click or a browser's own resend is harmless.
    if elsewhere := detour(form, STEP):
        return elsewhere
    if "attest" not in posted:
        return step_page(
            form, STEP, problems={"attest": "Tick the box to attest that the request is accurate."}
        )
    if context.meets(Quirk.CAPTCHA):
        return page(context, "captcha", status=403, payer=form.payer, draft=draft)
    if context.meets(Quirk.DRAFT_FIRST):
        context.account.world.quirks.remove(Quirk.DRAFT_FIRST)
        context.refused = True
        return redirect(context, f"{draft.path}/saved")
    try:
        parts = (form.service(), form.requester(), form.answers(), list(draft.latest.documents.values()))
        case = form.payer.submit(draft.member_id, *parts, confirm_duplicate="confirm_duplicate" in posted)
    except Refusal as refusal:
        return step_page(form, STEP, problems=refusal.problems)
    draft.case_number = case.number
    context.account.submitted.append(case)
    return to_request(form)


@router.get(f"{DRAFT}/saved", name=PAYER_DRAFT)
async def show_saved(context: SignedIn, payer_id: str, draft_id: str) -> Response:
    form = Form.of(context, payer_id, draft_id)
    if form.draft.case_number:
        return to_request(form)
    return page(context, "saved", payer=form.payer, draft=form.draft)
