"""The replies that the routes of a draft share: a step's page, and what a form gets that comes too late."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from fastapi import Response

from opseval.health.systems.portal.form import Form
from opseval.health.systems.portal.pages import PAYER
from opseval.health.systems.portal.rendering import page, redirect

DRAFT = f"{PAYER}/drafts/{{draft_id}}"


def step_page(form: Form, step: str, **variables: Any) -> Response:
    return page(
        form.context,
        step if step in ("documents", "review") else "step",
        payer=form.payer,
        member=form.payer.member(form.draft.member_id),
        draft=form.draft,
        values=form.values,
        form=form,
        fields=form.fields(step),
        step=step,
        steps=form.layout.steps,
        layout=form.layout,
        **variables,
    )


def to_step(form: Form, step: str, **news: str) -> Response:
    """Returns a redirect to a step, whose page tells of any `news`."""
    query = f"?{urlencode(news)}" if news else ""
    return redirect(form.context, f"{form.draft.path}/{step}{query}")


def to_request(form: Form) -> Response:
    """Returns a redirect to the request that a draft became."""
    return redirect(form.context, f"/payers/{form.payer.id}/requests/{form.draft.case_number}?done=submit")


def detour(form: Form, step: str, **news: str) -> Response | None:
    """Returns a redirect if the draft can't be at this step: it is submitted, or an earlier one is due."""
    due = form.due_before(step)
    if form.draft.case_number:
        return to_request(form)
    if due is None:
        return None
    form.context.refused = True
    return to_step(form, due, **news)


def too_late(form: Form, unsent: Mapping[str, str], changes: Sequence[str] = ()) -> Response:
    """Returns the page for a form of a draft that is already submitted. `unsent` is its input, by label."""
    variables: dict[str, Any] = {"draft": form.draft, "unsent": unsent, "changes": changes}
    return page(form.context, "too_late", status=409, payer=form.payer, **variables)
