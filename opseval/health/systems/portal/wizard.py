"""The steps of a new request. The payer receives nothing until the last one is submitted."""

from collections.abc import Mapping
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from opseval.health.operations import PAYER_DRAFT
from opseval.health.systems.portal.draft import Draft, Revision
from opseval.health.systems.portal.draft_pages import DRAFT, detour, step_page, to_step, too_late
from opseval.health.systems.portal.form import CHECKS, Form
from opseval.health.systems.portal.pages import PAYER
from opseval.health.systems.portal.rendering import FormExpired, SignedIn, read_form, texts
from opseval.health.world.intake import NotRequired, Refusal

router = APIRouter(include_in_schema=False)


@router.post(f"{PAYER}/drafts", name=PAYER_DRAFT)
async def start(context: SignedIn, payer_id: str, request: Request) -> Response:
    payer = context.payer(payer_id)
    posted = texts(await read_form(context, request))
    member_id = payer.member(posted.get("member_id", "")).member_id
    drafts = context.account.drafts
    draft = Draft(f"D{len(drafts) + 1001}", payer.id, member_id)
    if drafts and posted.get("held") == str(len(drafts) - 1):
        last = list(drafts.values())[-1]
        if last == replace(draft, id=last.id):  # the first click of a double click has made it
            draft = last
    drafts[draft.id] = draft
    context.account.world.aliases[f"/{draft.id}/"] = member_id
    form = Form(context, payer, draft)
    return to_step(form, next(iter(form.layout.steps)))


@router.get(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def show_step(
    context: SignedIn, payer_id: str, draft_id: str, step: str, kept: str = "", replaced: str = ""
) -> Response:
    """Shows a step as it was last sent, with what was wrong with it then."""
    form = Form.of(context, payer_id, draft_id)
    if elsewhere := detour(form, step):
        return elsewhere
    problems = _problems(form, step) if step in form.draft.steps_sent - form.draft.steps_done else {}
    unseen = {each.name for each in form.fields(step) if each.name not in form.values}
    mistakes = {name: text for name, text in problems.items() if name not in unseen}
    return step_page(
        form,
        step,
        status=200,
        problems=mistakes,
        follow_ups=bool(problems) and not mistakes,
        kept=form.layout.steps.get(kept),
        replaced=_changes_made_to(form, replaced),
    )


@router.post(f"{DRAFT}/{{step}}", name=PAYER_DRAFT)
async def save_step(context: SignedIn, payer_id: str, draft_id: str, step: str, request: Request) -> Response:
    form = Form.of(context, payer_id, draft_id)
    draft = form.draft
    try:
        posted = texts(await read_form(context, request))
    except FormExpired as expired:
        if form.due_before(step) or draft.case_number:
            raise
        unsaved = {**form.values, **form.typed(step, texts(expired.form))}
        return step_page(replace(form, unsaved=unsaved), step, status=403, expired=True)
    due = form.due_before(step)
    typed = form.typed(step, posted)
    if draft.case_number:
        labels = {each.name: each.label for each in form.possible_fields(step)}
        return too_late(form, {labels[name]: text for name, text in typed.items() if name in labels})
    seen = draft.revision(posted.get("revision"))
    news = {"replaced": str(draft.revision_number)} if _overwrites(typed, seen, draft.latest) else {}
    if draft.save(typed):
        draft.steps_done -= {step, "clinical"} if step == "service" else {step}
    if due:
        context.refused = True
        return to_step(form, due, kept=step)
    return _check_step(form, step, seen, news)


def next_step(form: Form, step: str, **news: str) -> Response:
    """Marks a step as done, and returns a redirect to the one after it."""
    form.draft.steps_done.add(step)
    steps = [*form.layout.steps, "review"]
    return to_step(form, steps[steps.index(step) + 1], **news)


def _check_step(form: Form, step: str, seen: Revision, news: Mapping[str, str]) -> Response:
    """Returns the way on from a step that was just saved, or its page with its mistakes."""
    form.draft.steps_sent.add(step)
    problems = _problems(form, step)
    if not problems:
        return next_step(form, step, **news)
    form.draft.steps_done.discard(step)
    # A question that an answer has just brought up is news, not a mistake.
    shown = form.fields_in(seen, step)
    new_fields = {each.name for each in form.fields(step) if each not in shown}
    mistakes = {name: text for name, text in problems.items() if name not in new_fields}
    if not mistakes:
        return to_step(form, step, **news)
    return step_page(form, step, problems=mistakes, replaced=_changes_made_to(form, news.get("replaced")))


def _problems(form: Form, step: str) -> dict[str, str]:
    """Returns what is wrong with a step, by field. It notes a determination that the page will show."""
    try:
        CHECKS.get(step, Form.policy)(form)
    except Refusal as refusal:
        if isinstance(refusal, NotRequired):
            form.context.determinations.append(refusal.determination)
        return refusal.problems
    return {}


def _overwrites(typed: Mapping[str, str], seen: Revision, latest: Revision) -> bool:
    """Whether these texts replace one that was saved after their page was shown."""
    return any(latest.values.get(name) not in (text, seen.values.get(name)) for name, text in typed.items())


def _changes_made_to(form: Form, number: str | None) -> list[str]:
    """Returns what changed from the revision with this number to the next."""
    revisions = form.draft.revisions
    for at in range(len(revisions) - 1):
        if str(at) == number:
            return list(form.changes(revisions[at], revisions[at + 1]))
    return []
