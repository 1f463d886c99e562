"""The step of a new request at which documents are added and removed."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from opseval.health.operations import PAYER_ATTACH, PAYER_DRAFT
from opseval.health.systems.portal.draft_pages import DRAFT, detour, step_page, to_step, too_late
from opseval.health.systems.portal.form import Form
from opseval.health.systems.portal.rendering import SignedIn, read_form, texts
from opseval.health.systems.portal.uploads import chosen_file, is_resend, uploaded
from opseval.health.systems.portal.wizard import next_step
from opseval.health.world.intake import Refusal

STEP = "documents"

router = APIRouter(include_in_schema=False)


@router.post(f"{DRAFT}/upload", name=PAYER_ATTACH)
async def upload(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form = Form.of(context, payer_id, draft_id)
    posted = await read_form(context, request)
    if form.draft.case_number:
        return _file_too_late(form, posted)
    try:
        document = await uploaded(posted)
        if not is_resend(posted, document, form.draft.latest.documents):
            form.draft.attach(document)
    except Refusal as refusal:
        return step_page(form, STEP, problems=refusal.problems)
    return detour(form, STEP, kept=STEP) or to_step(form, STEP)


@router.post(f"{DRAFT}/{STEP}", name=PAYER_DRAFT)
async def go_on(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    """Attaches a file that was chosen and not yet uploaded, and goes to the next step."""
    form = Form.of(context, payer_id, draft_id)
    posted = await read_form(context, request)
    if form.draft.case_number:
        return _file_too_late(form, posted)
    try:
        document = await uploaded(posted) if chosen_file(posted) else None
        if document and document not in form.draft.latest.documents.values():
            form.draft.attach(document)
    except Refusal as refusal:
        return step_page(form, STEP, problems=refusal.problems)
    return detour(form, STEP, kept=STEP) or next_step(form, STEP)


@router.post(f"{DRAFT}/remove", name=PAYER_DRAFT)
async def remove(context: SignedIn, payer_id: str, draft_id: str, request: Request) -> Response:
    form = Form.of(context, payer_id, draft_id)
    posted = texts(await read_form(context, request))
    if form.draft.case_number:
        return too_late(form, {})
    # A program that makes up its own form may name a file by its place in the list.
    by_position = {str(place): str(key) for place, key in enumerate(form.draft.latest.documents)}
    form.draft.remove(posted.get("upload_id") or by_position.get(posted.get("position", ""), ""))
    return to_step(form, STEP)


def _file_too_late(form: Form, posted: FormData) -> Response:
    file = chosen_file(posted)
    return too_late(form, {"Document": file.filename or ""} if file else {})
