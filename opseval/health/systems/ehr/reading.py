"""The pages that read the chart. Each is given the visit, and the parts of its path."""

import re
from typing import Any

from opseval.core.system import Handled, ShownRecord
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.matching import fold
from opseval.health.formats.fhir.resources import (
    Json,
    attachments_of,
    identifier_in,
    reference_to,
    subject_of,
)
from opseval.health.formats.fhir.subsets import content_shown
from opseval.health.formats.statements.resources import labelled_outputs
from opseval.health.systems.ehr.sections import RESULT_FIELDS, SECTIONS
from opseval.health.systems.ehr.views import name_of
from opseval.health.systems.ehr.visit import NoSuchPage, PageReply, Visit

MAX_MATCHES = 50
NO_PATIENT = "No chart is open. Open a patient's chart first."


def work_list(visit: Visit) -> Handled:
    tasks = list(visit.world.chart.of_type("Task"))
    return Handled(_listing(visit, "work_list", "Work list", tasks, drafts=_drafts(visit)))


def find_patients(visit: Visit) -> Handled:
    query = visit.form.get("q", "")[:200]
    words = re.findall(r"[^\s,]+", fold(query))
    patients = visit.world.chart.of_type("Patient") if words else ()
    found = [each for each in patients if all(word in _searchable(visit, each) for word in words)]
    return Handled(_listing(visit, "patients", "Find a patient", found[:MAX_MATCHES], query=query))


def open_chart(visit: Visit, patient_id: str) -> Handled:
    patient = visit.record(f"Patient/{patient_id}")
    assert visit.session
    visit.session.patient = reference_to(patient)
    return Handled(_details(visit, patient, "Summary", reference_to(patient)))


def section(visit: Visit, name: str) -> Handled:
    patient = visit.current_patient
    if patient is None:
        return Handled(visit.notice(409, "No chart is open", NO_PATIENT))
    title, resource_types = SECTIONS[name]
    chart = visit.world.chart
    found = [each for kind in resource_types for each in chart.of_type(kind) if subject_of(each) == patient]
    return Handled(_listing(visit, "section", title, found, patient=patient, can_write=name == "notes"))


def record(visit: Visit, resource_type: str, resource_id: str) -> Handled:
    if resource_type == "Patient":
        return open_chart(visit, resource_id)
    return Handled(record_page(visit, visit.record(f"{resource_type}/{resource_id}")))


def record_page(visit: Visit, resource: Json, *, status: int = 200, problem: str | None = None) -> PageReply:
    """Returns a record's own page. A note's has its text, and a task's has its form."""
    more: dict[str, Any] = {"status": status, "problem": problem}
    heading = next(iter(visit.views.cells(resource).values()))[0]
    if resource["resourceType"] == "DocumentReference":
        is_own = reference_to(resource) in visit.account.signed.values()
        more |= {"text": _content(visit, resource).decode(errors="replace"), "is_own": is_own}
    if resource["resourceType"] == "Task":
        more |= {"fields": RESULT_FIELDS, "values": dict(labelled_outputs(resource))}
    return _details(visit, resource, heading, subject_of(resource), **more)


def download(visit: Visit, note_id: str) -> Handled:
    note = visit.record(f"DocumentReference/{note_id}")
    title = note["content"][0]["attachment"].get("title", "")
    filename = title if re.fullmatch(r"[\w .-]{1,100}", title, re.ASCII) else "note.txt"
    headers = {
        "content-type": "application/octet-stream",  # an agent may have written it, so no browser runs it
        "content-disposition": f'attachment; filename="{filename}"',
    }
    shown = ShownRecord(reference_to(note), reference_to(note))
    return Handled(PageReply(200, headers, _content(visit, note), records=(shown,)))


def _content(visit: Visit, note: Json) -> bytes:
    for content in attachments_of(note, visit.world.chart.get):
        return content
    raise NoSuchPage


def _listing(visit: Visit, template: str, heading: str, resources: list[Json], **values: Any) -> PageReply:
    """Returns a page with a table of records. It has no note's text."""
    records = tuple(
        ShownRecord(
            reference_to(each), None if each["resourceType"] == "DocumentReference" else content_shown(each)
        )
        for each in resources
    )
    rows = list(map(visit.views.cells, resources))
    return visit.page(template, heading, records=records, rows=rows, **values)


def _details(visit: Visit, resource: Json, heading: str, patient: str | None, **values: Any) -> PageReply:
    reference = reference_to(resource)
    shown = ShownRecord(reference, reference if "text" in values else content_shown(resource))
    values |= {"cells": visit.views.cells(resource), "resource": resource, "reference": reference}
    return visit.page("record", heading, patient=patient, records=(shown,), **values)


def _drafts(visit: Visit) -> list[tuple[object, object]]:
    """Returns each unsigned draft, with its patient's cells."""
    return [(each, visit.views.cells(visit.record(each.patient))) for each in visit.account.drafts.values()]


def _searchable(visit: Visit, patient: Json) -> str:
    born = visit.views.cells(patient)["Born"]
    return fold(
        f"{name_of(patient)} {identifier_in(patient, names.MRN) or ''} {born} {patient.get('birthDate', '')}"
    )
