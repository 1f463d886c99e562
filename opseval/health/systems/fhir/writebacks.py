"""What a written note or Task is, for the history: whose it is, whether it stands, and its text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from opseval.health.formats.fhir.resources import (
    Json,
    local_reference,
    subject_of,
    survivor_of,
    with_local_links,
)
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import MAX_CHARACTERS, read
from opseval.health.formats.statements.resources import read_outputs, text_of
from opseval.health.formats.writebacks.forms import ORDER_TYPES
from opseval.health.values import Writeback, Written
from opseval.health.world.chart import Chart, Write


def as_change(write: Write, chart: Chart, base_url: str) -> Written:
    """Returns a write as the change that the history records."""
    if write.resource is None:
        return Written(reference=write.reference, action="delete")
    first = chart.versions(write.reference)[0] or {}
    changed = (key for key in first | write.resource if first.get(key) != write.resource.get(key))
    return Written(
        reference=write.reference,
        changed=None if write.created else tuple(changed),
        original=first if first.get("resourceType") in ORDER_TYPES and not write.created else None,
        action="create" if write.created else "update",
        writeback=writeback_in(write.resource, chart, base_url),
        patient=patient_of(write.resource, chart, base_url),
        remark=remark_in(write.resource),
        annotations=annotations_of(write.resource),
        resource=with_local_links(write.resource, base_url),
    )


def writeback_in(resource: Json, chart: Chart, base_url: str) -> Writeback | None:
    """Returns a Task or a note as a writeback, and None for any other resource."""

    def local(element: str) -> str | None:
        reference = resource.get(element, {}).get("reference")
        return local_reference(reference, base_url) if reference else reference

    if resource["resourceType"] == "Task":
        return Writeback(
            form="task",
            patient=patient_of(resource, chart, base_url),
            order=local("focus"),
            live=resource.get("status") not in ("entered-in-error", "cancelled"),
            closed=resource.get("status") == "completed",
            stated=_stated(read_outputs(resource)),
        )
    if resource["resourceType"] == "DocumentReference":
        text = "\n".join(_texts(resource, chart, base_url))
        live = resource.get("status") == "current" and resource.get("docStatus") != "entered-in-error"
        return Writeback(
            form="note", patient=local("subject"), live=live, text=text, stated=_stated(read(text))
        )
    return None


def patient_of(resource: Json, chart: Chart, base_url: str) -> str | None:
    """Returns the patient that a resource is about, or the surviving record of one who was merged."""
    reference = local_reference(subject_of(resource) or "", base_url)
    return survivor_of(chart.get(reference) or {}) or reference or None


def remark_in(resource: Json) -> Writeback | None:
    """Returns the results that a resource states in its payload or its annotations, if any."""
    texts = [
        *(each.get("contentString", "") for each in resource.get("payload", ()) if isinstance(each, dict)),
        *annotations_of(resource),
    ]
    stated = _stated(read("\n".join(texts)))
    return Writeback(form="remark", stated=stated) if stated else None


def annotations_of(resource: Json) -> tuple[str, ...]:
    notes = resource.get("note")
    if not isinstance(notes, list):
        return ()
    return tuple(each.get("text", "") for each in notes if isinstance(each, dict))


def binaries_of(note: Json, base_url: str) -> list[str]:
    """Returns the reference in each attachment's URL, which is empty if it has none."""
    return [local_reference(content["attachment"].get("url", ""), base_url) for content in note["content"]]


def characters_read_again(notes: Iterable[Json], chart: Chart, base_url: str) -> int:
    """Returns how much of the Binaries that these notes share is read for a second note, or a later one."""
    uses = Counter(url for note in notes for url in set(binaries_of(note, base_url)))
    sizes = {url: len(str((chart.get(url) or {}).get("data", ""))) for url in uses}
    return sum(min(sizes[url], MAX_CHARACTERS) * (count - 1) for url, count in uses.items())


def _texts(note: Json, chart: Chart, base_url: str) -> Iterator[str]:
    """Yields the text of each attachment, until there is more than is read."""
    contained = {f"#{each.get('id')}": each for each in note.get("contained", ())}

    @cache  # many attachments may have one URL
    def linked_text(url: str) -> str | None:
        return _text_in(contained.get(url) or chart.get(url) or {})

    characters = 0
    for content, url in zip(note["content"], binaries_of(note, base_url), strict=True):
        if characters > MAX_CHARACTERS:
            return
        attachment = content["attachment"]
        text = _text_in(attachment) if "data" in attachment else linked_text(url)
        if text is not None:
            characters += len(text) + 1
            yield text


def _text_in(holder: Json) -> str | None:
    """Returns the text of an attachment or a Binary, or None if it has no data."""
    data = holder.get("data")
    return text_of(data, holder.get("contentType", "")) if isinstance(data, str) else None


def _stated(passages: Iterable[Passage]) -> dict[str, tuple[str, ...]]:
    """Returns each field's labelled values, for a person or a scenario's own check to read."""
    stated: dict[str, dict[str, None]] = {}
    for each in (statement for passage in passages for statement in passage.statements):
        if each.value and each.form != "prose" and each.about in ("result", "plain") and each.field != "case":
            field = "reference" if each.field == "authorization" else each.field
            stated.setdefault(field, {})[each.value] = None
    return {field: tuple(values) for field, values in stated.items()}
