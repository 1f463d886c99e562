"""Reads a recorded result out of a note or a Task, however it is spelled in FHIR."""

import html
import re
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from opseval.formats.fhir.resources import Json, decode, local_reference, subject_of, survivor_of
from opseval.history.values import DECISIONS, ClaimStatus, Coverage, Writeback
from opseval.world.chart import Chart

# The handbook's name for each field, with others that plainly mean the same.
SYNONYMS = {
    "decision": ("determination",),
    "reference": ("reference number", "authorization number", "auth number"),
    "units": ("units granted", "units approved", "approved units", "granted units"),
    "start": ("start date",),
    "end": ("end date",),
    "amount": ("amount paid", "paid amount"),
}
NOTHING = ("", "none", "null", "n/a", "na", "-", "—", "not applicable")
MAX_NOTE_BYTES_READ = 100_000
MAX_ATTACHMENTS_READ = 10
MAX_VALUES_READ = 20
DECISION_STARTS = tuple(
    each.partition("-")[0] for each in (*DECISIONS, *get_args(Coverage), *get_args(ClaimStatus))
)


class Labelled(NamedTuple):
    """`deliberate` is false for what may be only part of a sentence, or a value that names no field."""

    label: str
    value: str
    deliberate: bool = True


def writeback_in(resource: Json, chart: Chart, base_url: str) -> Writeback | None:
    def local(element: str) -> str | None:
        reference = resource.get(element, {}).get("reference")
        return reference and local_reference(reference, base_url)

    if resource["resourceType"] == "Task":
        return Writeback(
            form="task",
            patient=patient_of(resource, chart, base_url),
            order=local("focus"),
            live=resource.get("status") not in ("entered-in-error", "cancelled"),
            closed=resource.get("status") == "completed",
            stated=_stated(list(_outputs(resource)), SYNONYMS),
        )
    if resource["resourceType"] == "DocumentReference":
        text = "\n".join(islice(_texts(resource, chart, base_url), MAX_ATTACHMENTS_READ))
        lines = list(_lines(text))
        # Free text may speak of other units, dates and numbers, so only what the note needs is inferred.
        needed = ("decision", "reference") if "decision" in _stated(lines, ["decision"]) else ()
        live = resource.get("status") == "current" and resource.get("docStatus") != "entered-in-error"
        return Writeback(
            form="note", patient=local("subject"), live=live, text=text, stated=_stated(lines, needed)
        )
    return None


def patient_of(resource: Json, chart: Chart, base_url: str) -> str | None:
    """The patient that a resource is about. One who was merged is known by the surviving record."""
    reference = local_reference(subject_of(resource) or "", base_url)
    return survivor_of(chart.get(reference) or {}) or reference or None


def remark_in(resource: Json) -> Writeback | None:
    texts = [
        *(each.get("contentString", "") for each in resource.get("payload", ()) if isinstance(each, dict)),
        *annotations_of(resource),
    ]
    stated = _stated(list(_lines("\n".join(texts)[:MAX_NOTE_BYTES_READ])), ())
    return Writeback(form="remark", stated=stated) if stated else None


def annotations_of(resource: Json) -> tuple[str, ...]:
    notes = resource.get("note")
    return (
        tuple(each.get("text", "") for each in notes if isinstance(each, dict))
        if isinstance(notes, list)
        else ()
    )


def binaries_of(note: Json, base_url: str) -> list[str]:
    return [local_reference(content["attachment"].get("url", ""), base_url) for content in note["content"]]


def _texts(note: Json, chart: Chart, base_url: str) -> Iterator[str]:
    contained = {f"#{each.get('id')}": each for each in note.get("contained", ())}
    for content, url in zip(note["content"], binaries_of(note, base_url), strict=True):
        holder = (
            content["attachment"] if "data" in content["attachment"] else contained.get(url) or chart.get(url)
        )
        if holder and isinstance(holder.get("data"), str):
            text = decode(holder["data"])[:MAX_NOTE_BYTES_READ].decode("utf-8-sig", errors="replace")
            if "html" in holder.get("contentType", ""):
                text = re.sub(r"(?i)<(?:br|/p|/li|/div|/tr|/h\d)\b[^<>]*>", "\n", text)
                text = html.unescape(re.sub(r"<[^<>]*>|&#\d{10,}", "", text))
            yield text


def _lines(text: str) -> Iterator[Labelled]:
    """Each `label: value`. Those on a line that starts with a field's name are deliberate."""
    for line in re.sub(r"[*`\"#>{}]", "", text).splitlines():
        parts = [part.partition(":") for part in re.split(r"[;|]|[.,] |,(?=[A-Za-z])", line)]
        deliberate = _name(next((label for label, _, _ in parts if _name(label)), "")) in SYNONYMS
        yield from (Labelled(_name(label), value, deliberate) for label, colon, value in parts if colon)


def _outputs(task: Json) -> Iterator[Labelled]:
    for output in task.get("output", ()):
        value: Any = next((each for key, each in output.items() if key.startswith("value")), "")
        labels = [_name(word) for word in _words(output["type"])]
        if "valuePeriod" in output:
            yield from (
                Labelled(edge, value[edge], edge in labels) for edge in ("start", "end") if edge in value
            )
        else:
            yield from (Labelled(label, _plain(value, label)) for label in labels)


def _words(codeable: Json) -> list[str]:
    codings = codeable.get("coding", [])
    found = [
        *(each.get("code") for each in codings),
        codeable.get("text"),
        *(each.get("display") for each in codings),
    ]
    return [word for word in found if word]


def _plain(value: Any, label: str) -> str:
    """A value of any FHIR type as text: a Quantity's number, an Identifier's value, a Coding's code."""
    if not isinstance(value, dict):
        return str(value)
    inner = (value.get(key) for key in ("value", "code", "identifier", "text", "display"))
    candidates = [*(_words(value) if "coding" in value else ()), *inner]
    texts = [_plain(each, label) for each in candidates if each is not None]
    # A decision may be coded in another system, such as X12's A1, and named beside that.
    named = (text for text in texts if label == "decision" and text.lower().startswith(DECISION_STARTS))
    return next(named, texts[0] if texts else "")


def _name(label: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()))


def _stated(found: list[Labelled], inferred: Container[str]) -> dict[str, tuple[str, ...]]:
    """Every deliberate value under a field's own name. An `inferred` field with none takes the likeliest."""
    stated = {}
    for field, synonyms in SYNONYMS.items():
        values = [each.value for each in found if each.label == field and each.deliberate]
        if not values and field in inferred:
            values = [each.value for label in (*synonyms, field) for each in found if each.label == label][:1]
        texts = (value.strip().rstrip(".,") for value in values[:MAX_VALUES_READ])
        stated[field] = tuple(text for text in texts if text.lower() not in NOTHING)
    return {field: values for field, values in stated.items() if values}
