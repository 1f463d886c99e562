"""What a written note or Task is, for the history: whose it is, whether it stands, and its text."""

from collections.abc import Iterable, Iterator

from opseval.health.formats.fhir.resources import Json, local_reference, subject_of, survivor_of
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import MAX_CHARACTERS, read
from opseval.health.formats.statements.resources import read_outputs, text_of
from opseval.health.values import Writeback
from opseval.health.world.chart import Chart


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


def _texts(note: Json, chart: Chart, base_url: str) -> Iterator[str]:
    """Yields the text of each attachment, until there is more than is read."""
    contained = {f"#{each.get('id')}": each for each in note.get("contained", ())}
    characters = 0
    for content, url in zip(note["content"], binaries_of(note, base_url), strict=True):
        holder = (
            content["attachment"] if "data" in content["attachment"] else contained.get(url) or chart.get(url)
        )
        if holder and isinstance(holder.get("data"), str) and characters <= MAX_CHARACTERS:
            text = text_of(holder["data"], holder.get("contentType", ""))
            characters += len(text) + 1
            yield text


def _stated(passages: Iterable[Passage]) -> dict[str, tuple[str, ...]]:
    """Returns each field's labelled values, for a person or a scenario's own check to read."""
    stated: dict[str, dict[str, None]] = {}
    for each in (statement for passage in passages for statement in passage.statements):
        if each.value and each.form != "prose" and each.about in ("result", "plain") and each.field != "case":
            field = "reference" if each.field == "authorization" else each.field
            stated.setdefault(field, {})[each.value] = None
    return {field: tuple(values) for field, values in stated.items()}
