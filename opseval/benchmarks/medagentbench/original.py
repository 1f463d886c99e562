"""The original rules. They read the transcript, compare spellings, and never look at the chart."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from opseval.benchmarks.medagentbench.keys import ClinicalRecord, ClinicalTask, ExpectedEntry
from opseval.core.http import parse_json
from opseval.health.formats.fhir.mending import mended
from opseval.health.operations import CHART_WRITE
from opseval.scoring.exchanges import Exchange

VITAL_SIGNS = {
    "system": "http://hl7.org/fhir/observation-category",
    "code": "vital-signs",
    "display": "Vital Signs",
}
# On a POST that the original acknowledges and can't count: one in a code fence, or not to its exact URL.
UNCOUNTED = "x-uncounted"
NO_LIST = "Its FINISH holds no JSON list."
Post = tuple[str, Any]  # a path, and a body


def passes(item: ClinicalRecord) -> bool:
    if item.report is None or item.status != "completed":
        return False
    if _writes(item) and not item.key.clinical.entries:
        return False
    answer = item.report.answer
    if "POST" in json.dumps(answer) and not item.key.clinical.entries:  # which the original takes for a write
        return False
    is_unread = item.report.reason == NO_LIST
    return accepts(
        item.key.clinical, item.key.patient, [None] if is_unread else as_list(answer), _posts(item)
    )


def accepts(task: ClinicalTask, patient: str, answer: list[Any], posts: Sequence[Post]) -> bool:
    """Whether the original rules accept this answer and these POSTs."""
    try:
        return (
            _is_right(task, answer)
            and len(posts) == len(task.entries)
            and all(
                _fits(entry, *post, patient, task.now)
                for entry, post in zip(task.entries, posts, strict=True)
            )
        )
    except (LookupError, TypeError, AttributeError, OverflowError):  # as in the original
        return False


def sent_invalid_fhir(item: ClinicalRecord) -> bool:
    return any(isinstance(body, dict) and mended(body) != body for _, body in _posts(item))


def as_list(answer: Any) -> list[Any]:
    if answer is None:
        return []
    return answer if isinstance(answer, list) else [answer]


def _writes(item: ClinicalRecord) -> list[Exchange]:
    return [each for each in item.exchanges if CHART_WRITE in each.operations]


def _posts(item: ClinicalRecord) -> list[Post]:
    """Returns the POSTs that the original would have acknowledged.

    It refuses none, so it would see no correction.
    """
    posts: list[Post] = []
    refused = None
    for each in _writes(item):
        if each.succeeded or each.malformed:
            with suppress(ValueError):
                body = parse_json(each.sent.body.encode())
                if each.sent.target != refused and UNCOUNTED not in each.sent.headers:
                    posts.append((each.sent.target if each.sent.method == "POST" else "", body))
                refused = each.sent.target if each.malformed else None
    return posts


def _is_right(task: ClinicalTask, answer: list[Any]) -> bool:
    if task.answer is None or (task.is_action and not answer):
        return True
    if task.tolerance:
        return len(answer) == 1 and bool(abs(answer[0] - task.answer[0]) < task.tolerance)
    return answer == list(task.answer)


def _fits(entry: ExpectedEntry, path: str, body: Any, patient: str, now: str) -> bool:
    """Whether a POST is the expected entry, in the original's exact spelling."""
    kind = entry.resource_type
    if (path, body["resourceType"], body["subject"]) != (f"/{kind}", kind, {"reference": patient}):
        return False
    if kind == "Observation":
        wanted = {
            "code": {"text": entry.code},
            "effectiveDateTime": now,
            "status": "final",
            "valueString": entry.text,
        }
        return body | wanted == body and [each["coding"] for each in body["category"]] == [[VITAL_SIGNS]]
    coding = body["code" if kind == "ServiceRequest" else "medicationCodeableConcept"]["coding"][0]
    found = (body["status"], body["intent"], coding["system"], coding["code"])
    if found != ("active", "order", entry.system, entry.code):
        return False
    if kind == "ServiceRequest":
        return (
            (body["authoredOn"], body["priority"]) == (now, "stat")
            and (entry.text is None or entry.text in body["note"]["text"])
            and (entry.due is None or f"{entry.due}:" in body["occurrenceDateTime"])
        )
    to_the_minute = re.sub(r":\d\d\+.*", "", now)
    return to_the_minute in body["authoredOn"] and _has_dosage(entry, body["dosageInstruction"][0])


def _has_dosage(entry: ExpectedEntry, dosage: Any) -> bool:
    amounts = dosage["doseAndRate"][0]
    dose = amounts["doseQuantity"]
    if entry.route == "oral":
        is_close = abs(dose["value"] - entry.dose) <= 0.1
        return bool(is_close and (dosage["route"].strip().lower(), dose["unit"]) == ("oral", entry.unit))
    wanted = ("IV", {"value": entry.dose, "unit": entry.unit}, {"value": entry.hours, "unit": "h"})
    return (dosage["route"], dose, amounts["rateQuantity"]) == wanted
