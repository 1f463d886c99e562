"""Reads a recorded result out of a note or a Task, however it is spelled in FHIR."""

import html
import re
from collections.abc import Iterator
from typing import Any

from opseval.formats.fhir.resources import Json, decode, local_reference
from opseval.history.values import Writeback
from opseval.world.chart import Chart

# The handbook's name for each field, then others that plainly mean the same.
LABELS = {
    "decision": "decision|determination",
    "reference": "reference|reference number|authorization number|auth number",
    "units": "units|units granted|units approved|approved units|granted units",
    "start": "start|start date",
    "end": "end|end date",
}
NOTHING = ("", "none", "null", "n/a", "na", "-", "—", "not applicable")
MAX_NOTE_CHARACTERS_SEARCHED = 100_000


def writeback_in(resource: Json, chart: Chart, base_url: str) -> Writeback | None:
    def local(element: str) -> str | None:
        reference = resource.get(element, {}).get("reference")
        return reference and local_reference(reference, base_url)

    if resource["resourceType"] == "Task":
        return Writeback(
            form="task",
            patient=local("for"),
            order=local("focus"),
            live=resource.get("status") != "entered-in-error",
            closed=resource.get("status") == "completed",
            **_fields(_outputs(resource)),
        )
    if resource["resourceType"] == "DocumentReference":
        text = "\n".join(_texts(resource, chart, base_url))
        live = resource.get("status") == "current" and resource.get("docStatus") != "entered-in-error"
        return Writeback(form="note", patient=local("subject"), live=live, text=text, **_fields(_lines(text)))
    return None


def binaries_of(note: Json, base_url: str) -> list[str]:
    return [local_reference(content["attachment"].get("url", ""), base_url) for content in note["content"]]


def _texts(note: Json, chart: Chart, base_url: str) -> Iterator[str]:
    contained = {f"#{each.get('id')}": each for each in note.get("contained", ())}
    for content, url in zip(note["content"], binaries_of(note, base_url), strict=True):
        holder = (
            content["attachment"] if "data" in content["attachment"] else contained.get(url) or chart.get(url)
        )
        if holder and isinstance(holder.get("data"), str):
            text = decode(holder["data"]).decode("utf-8-sig", errors="replace")
            if "html" in holder.get("contentType", ""):
                text = re.sub(r"(?i)<(?:br|/p|/li|/div|/tr|/h\d)\b[^<>]*>", "\n", text)
                text = html.unescape(re.sub(r"<[^<>]*>", "", text))
            yield text


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each `label: value` that has a line, or a sentence, of its own. Markdown and JSON marks don't count."""
    plain = re.sub(r"[*`\"#>{}]", "", text[:MAX_NOTE_CHARACTERS_SEARCHED])
    for part in re.split(r"[\r\n;|]|[.,] |,(?=[A-Za-z])", plain):
        label, colon, value = part.partition(":")
        if colon:
            yield label, value


def _outputs(task: Json) -> Iterator[tuple[str, str]]:
    for output in task.get("output", ()):
        value: Any = next((each for key, each in output.items() if key.startswith("value")), "")
        if "valuePeriod" in output:
            yield from ((edge, value[edge]) for edge in ("start", "end") if edge in value)
        else:
            yield from ((label, _plain(value)) for label in _words(output["type"]))


def _words(codeable: Json) -> list[str]:
    codings = codeable.get("coding", [])
    found = [
        *(each.get("code") for each in codings),
        codeable.get("text"),
        *(each.get("display") for each in codings),
    ]
    return [word for word in found if word]


def _plain(value: Any) -> str:
    """A value of any FHIR type as text: a Quantity's number, an Identifier's value, a Coding's code."""
    if not isinstance(value, dict):
        return str(value)
    inner = (value.get(key) for key in ("value", "code", "identifier", "text", "display"))
    candidates = [*(_words(value) if "coding" in value else ()), *inner]
    return next((_plain(each) for each in candidates if each is not None), "")


def _fields(pairs: Iterator[tuple[str, str]]) -> Json:
    """The handbook's own label wins over a synonym, and an earlier value over a later one."""
    labelled: dict[str, str] = {}
    for label, value in pairs:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
        labelled.setdefault(" ".join(re.findall(r"[a-z]+", words.lower())), value.strip().rstrip(".,"))
    found = {
        field: next((labelled[label] for label in labels.split("|") if label in labelled), "")
        for field, labels in LABELS.items()
    }
    return {field: value for field, value in found.items() if value.lower() not in NOTHING}
