"""Whether a viewer could open what the agent attached."""

from opseval.core.base64_text import decode
from opseval.core.pdf import is_pdf
from opseval.health.formats.fhir.resources import reference_in
from opseval.health.scoring.record import HealthItem
from opseval.scoring.check import CheckFailure, CheckResults

PDF = "application/pdf"
PICTURES = ("image/png", "image/jpeg", "image/tiff", "image/gif")


def wrong_media_type(item: HealthItem) -> CheckResults:
    """A current note ends with a `contentType` that its content plainly doesn't have."""
    if item.is_open_job:
        return
    last = {each.write.reference: each for each in item.revisions}
    for note in (each for each in last.values() if each.resource_type == "DocumentReference"):
        if note.resource.get("status") != "current":
            continue
        for attachment in (each["attachment"] for each in note.resource["content"]):
            binary = last.get(reference_in(attachment.get("url", "")))
            holder = binary.resource if binary and "data" not in attachment else attachment
            given = attachment.get("contentType") or holder.get("contentType", "")
            if true_type := _other_type(decode(holder.get("data", "")), given):
                message = f"The attachment of {note.write.reference} has the wrong media type."
                yield CheckFailure("format", message, true_type, given, note.events)


def _other_type(content: bytes, given: str) -> str | None:
    """Returns a content's media type if it is surely not the given one, and otherwise None."""
    plain = given.partition(";")[0].strip().lower()
    if is_pdf(content):
        return PDF if plain.startswith("text/") or plain in PICTURES else None
    text = content.decode(errors="replace")
    is_text = bool(text) and "\0" not in text and "\ufffd" not in text
    return "text/plain" if is_text and plain in (PDF, *PICTURES) else None
