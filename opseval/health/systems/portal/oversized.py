"""The page for an upload that is too large to be read at all."""

from collections.abc import Mapping

from fastapi import Response

from opseval.health.systems.portal import attachments, pages, uploads
from opseval.health.systems.portal.account import SIGNED_IN, PortalContext
from opseval.health.systems.portal.draft_pages import step_page
from opseval.health.systems.portal.form import Form
from opseval.health.world.documents import SIZE_RULE
from opseval.health.world.intake import NotFound


def upload_page(context: PortalContext, endpoint: object, parameters: Mapping[str, str]) -> Response | None:
    """Returns the page that a file was sent from, with an error by its field. None if there is none."""
    if not context.has_scope(SIGNED_IN):
        return None
    problems = {uploads.FIELD: SIZE_RULE}
    try:
        if endpoint is pages.attach_document:
            payer = context.payer(parameters["payer_id"])
            return pages.request_page(
                context, payer, payer.case(parameters["case_number"]), problems=problems
            )
        if endpoint in (attachments.upload, attachments.go_on):
            form = Form.of(context, parameters["payer_id"], parameters["draft_id"])
            return None if form.draft.case_number else step_page(form, attachments.STEP, problems=problems)
    except NotFound:
        return None
    return None
