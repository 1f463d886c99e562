"""Reads the documents that come with a PAS request, or after it."""

import mimetypes
from collections.abc import Iterator
from typing import Any

from opseval.core.base64_text import decode
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.pas.requests import RequestBundle, check_valid
from opseval.health.world.documents import MAX_PER_REQUEST, SUFFIXES, PayerDocument
from opseval.health.world.intake import Refusal


def documents_in(bundle: RequestBundle) -> tuple[list[PayerDocument], list[str]]:
    """Returns the documents of a request that the payer takes, and a sentence for each that it doesn't."""
    taken: list[PayerDocument] = []
    problems = []
    for attachment in _attachments(bundle):
        data = attachment.get("data") or bundle.follow({"reference": attachment.get("url")}).get("data")
        try:
            if not data:
                raise Refusal({"content": "Its data is not in the Bundle."})
            if len(taken) == MAX_PER_REQUEST:
                raise Refusal({"content": f"A request may have at most {MAX_PER_REQUEST} documents."})
            taken.append(_document(attachment, data))
        except Refusal as refused:
            title = attachment.get("title", "A document")[:200]
            problems.append(f"{title} was not kept. {' '.join(refused.problems.values())}")
    return taken, problems


def attachments_in(parameters: Any) -> tuple[str, str, list[PayerDocument]]:
    """Returns the payer's ID, the case number and the documents of a CDex `$submit-attachment`."""
    check_valid(parameters, "Parameters")
    every = parameters.get("parameter", ())
    given = {each["name"]: each for each in every}
    payer_id, number = (
        given.get(name, {}).get("valueIdentifier", {}).get("value") for name in ("PayerId", "TrackingId")
    )
    notes = [
        part.get("resource", {})
        for each in every
        if each["name"] == "Attachment"
        for part in each.get("part", ())
        if part["name"] == "Content"
    ]
    are_notes = all(each.get("resourceType") == "DocumentReference" for each in notes)
    attachments = (
        [content["attachment"] for each in notes for content in each["content"]] if are_notes else []
    )
    inline = [each for each in attachments if "data" in each]
    if not (payer_id and number and inline):
        message = (
            "Give PayerId and TrackingId as Identifiers, and an Attachment "
            "whose Content is a DocumentReference with its data inline."
        )
        raise refusal(400, "required", message)
    return payer_id, number, [_document(each, each["data"]) for each in inline]


def _attachments(bundle: RequestBundle) -> Iterator[Json]:
    for each in bundle.claim.get("supportingInfo", ()):
        if "valueAttachment" in each:
            yield each["valueAttachment"]
    for resource in bundle.resources:
        if resource["resourceType"] == "DocumentReference":
            yield from (each["attachment"] for each in resource["content"])


def _document(attachment: Json, data: str) -> PayerDocument:
    """Returns a document. A title is no file's name, so it may gain the ending of its media type."""
    title = attachment.get("title", "attachment")
    if title.lower().endswith(SUFFIXES):
        return PayerDocument(title, decode(data))
    suffix = mimetypes.guess_extension(attachment.get("contentType", "").partition(";")[0].strip())
    return PayerDocument(title + (suffix if suffix in SUFFIXES else ".txt"), decode(data))
