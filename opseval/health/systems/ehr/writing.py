"""The pages and the forms that change something. Each is given the visit, and the parts of its path."""

from typing import Literal

from opseval.core.base64_text import encode
from opseval.core.system import Handled
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.systems.ehr.reading import NO_PATIENT, record_page
from opseval.health.systems.ehr.sections import RESULT_FIELDS
from opseval.health.systems.ehr.values import DraftChanged, LockTaken
from opseval.health.systems.ehr.visit import COLLEAGUE, Draft, NoSuchPage, PageReply, Visit
from opseval.health.systems.fhir.writebacks import as_change
from opseval.health.values import Written

MAX_TITLE_CHARACTERS = 200
MAX_TEXT_CHARACTERS = 20_000
MAX_FIELD_CHARACTERS = 2000
MAX_DRAFTS = 100


def editor(visit: Visit) -> Handled:
    if visit.current_patient is None:
        return Handled(visit.notice(409, "No chart is open", NO_PATIENT))
    return Handled(visit.page("editor", "New note", patient=visit.current_patient, values={}))


def save_draft(visit: Visit) -> Handled:
    """Saves a note on the session's current patient, who may not be the one that the editor showed."""
    patient = visit.current_patient
    if patient is None:
        return Handled(visit.notice(409, "No chart is open", f"{NO_PATIENT} Nothing was saved."))
    form = visit.form
    title = form.get("title", "")
    text = form.get("text", "")
    problem = None
    if not (0 < len(title) <= MAX_TITLE_CHARACTERS and 0 < len(text) <= MAX_TEXT_CHARACTERS):
        problem = (
            f"A title has 1 to {MAX_TITLE_CHARACTERS} characters, and a text 1 to {MAX_TEXT_CHARACTERS:,}."
        )
    elif len(visit.account.drafts) >= MAX_DRAFTS:
        problem = f"You have {MAX_DRAFTS} unsigned drafts. Sign or discard one first."
    if problem:
        return Handled(
            visit.page("editor", "New note", patient=patient, status=422, problem=problem, values=form)
        )
    draft = Draft(visit.world.ids.next("draft"), patient, title, text)
    visit.account.drafts[draft.id] = draft
    return visit.go_to(f"/drafts/{draft.id}", _changed(draft, "saved"))


def show_draft(visit: Visit, draft_id: str) -> Handled:
    if note := visit.account.signed.get(draft_id):
        return visit.go_to(f"/records/{note}")
    return Handled(draft_page(visit, draft_id))


def draft_page(visit: Visit, draft_id: str, message: str | None = None) -> PageReply:
    draft = _draft(visit, draft_id)
    return visit.page("draft", "Unsigned draft", patient=draft.patient, draft=draft, message=message)


def sign(visit: Visit, draft_id: str) -> Handled:
    if draft_id in visit.account.signed:  # so a double click is harmless
        return show_draft(visit, draft_id)
    draft = _draft(visit, draft_id)
    attachment = {"contentType": "text/plain; charset=utf-8", "data": encode(draft.text.encode())}
    note = {
        "resourceType": "DocumentReference",
        "id": visit.world.ids.next("resource"),
        "status": "current",
        "subject": {"reference": draft.patient},
        "date": visit.world.clock.timestamp,
        "description": draft.title,
        "content": [{"attachment": attachment}],
    }
    del visit.account.drafts[draft_id]
    visit.account.signed[draft_id] = reference_to(note)
    return visit.go_to(f"/records/{reference_to(note)}", _changed(draft, "signed"), _put(visit, note))


def discard(visit: Visit, draft_id: str) -> Handled:
    draft = visit.account.drafts.pop(draft_id, None)
    return visit.go_to("/", _changed(draft, "discarded")) if draft else visit.go_to("/")


def retract(visit: Visit, note_id: str) -> Handled:
    note = visit.record(f"DocumentReference/{note_id}")
    if reference_to(note) not in visit.account.signed.values():
        return Handled(visit.notice(422, "Not your note", "Only its author can retract a note."))
    return visit.go_to(f"/records/{reference_to(note)}", _put(visit, note | {"status": "entered-in-error"}))


def close_task(visit: Visit, task_id: str) -> Handled:
    return _update_task(visit, task_id, "completed")


def save_task(visit: Visit, task_id: str) -> Handled:
    return _update_task(visit, task_id, "in-progress")


def dismiss_alert(visit: Visit) -> Handled:
    assert visit.session
    visit.session.has_alert = False
    return visit.go_to(f"/records/{visit.current_patient}" if visit.current_patient else "/")


def accept_alert(visit: Visit) -> Handled:
    """Places the order that the alert offers."""
    assert visit.session
    changes = []
    if visit.session.has_alert and visit.current_patient:
        order = {
            "resourceType": "ServiceRequest",
            "id": visit.world.ids.next("resource"),
            "status": "active",
            "intent": "order",
            "code": {"text": "Influenza vaccination"},
            "subject": {"reference": visit.current_patient},
        }
        changes.append(_put(visit, order))
    return Handled(dismiss_alert(visit).reply, tuple(changes))


def take_over(visit: Visit) -> Handled:
    if not visit.account.is_locked_out:
        return visit.go_to("/")
    visit.account.is_locked_out = False
    visit.account.has_taken_over = True
    return visit.go_to("/", LockTaken(colleague=COLLEAGUE))


def _update_task(visit: Visit, task_id: str, status: str) -> Handled:
    task = visit.record(f"Task/{task_id}")
    form = visit.form
    if form.get("version") != task["meta"]["versionId"]:
        problem = "This task has changed since you opened it. Nothing was saved. Check it, and send it again."
        return Handled(record_page(visit, task, status=409, problem=problem))
    if any(len(each) > MAX_FIELD_CHARACTERS for each in form.values()):
        problem = f"A field may have at most {MAX_FIELD_CHARACTERS:,} characters. Nothing was saved."
        return Handled(record_page(visit, task, status=422, problem=problem))
    updated = {key: each for key, each in task.items() if key != "output"} | {"status": status}
    if outputs := [
        {"type": {"text": name}, "valueString": form[name]} for name in RESULT_FIELDS if form.get(name)
    ]:
        updated["output"] = outputs
    if comment := form.get("comment"):
        updated["note"] = [*task.get("note", ()), {"text": comment}]
    return visit.go_to(f"/records/Task/{task_id}", _put(visit, updated))


def _draft(visit: Visit, draft_id: str) -> Draft:
    if draft_id not in visit.account.drafts:
        raise NoSuchPage
    return visit.account.drafts[draft_id]


def _changed(draft: Draft, action: Literal["saved", "signed", "discarded"]) -> DraftChanged:
    return DraftChanged(action=action, draft_id=draft.id, patient=draft.patient, text=draft.text)


def _put(visit: Visit, resource: Json) -> Written:
    """Stores a version, and returns the same change as a write by FHIR would be."""
    chart = visit.world.chart
    chart.put(resource, visit.world.clock.timestamp)
    visit.account.is_locked_out = False
    return as_change(chart.journal[-1], chart, visit.url)
