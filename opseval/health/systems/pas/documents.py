"""Reads the documents that come with a PAS request, or after it."""

import mimetypes
from dataclasses import dataclass
from functools import cache
from typing import Any

from opseval.core.base64_text import decode
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.pas.requests import RequestBundle, check_valid
from opseval.health.world.documents import SUFFIXES, PayerDocument, check_count
from opseval.health.world.intake import Refusal

NOT_INLINE = "Its data was not sent."


@dataclass(frozen=True)
class Upload:
    """A CDex `$submit-attachment`. `problems` has a sentence for each thing in it that is not kept."""

    payer_id: str
    case_number: str
    documents: list[PayerDocument]
    problems: list[str]


def documents_in(bundle: RequestBundle) -> tuple[list[PayerDocument], list[str]]:
    """Returns the documents of a request that the payer takes, and a sentence for each that it doesn't."""
    taken: list[PayerDocument] = []
    attachments = [each for resource in bundle.resources for each in _attachments(resource)]
    # Many links may lead to one resource, which is then read once.
    decode_once = cache(decode)
    is_document = cache(lambda reference: bool(_attachments(bundle.follow({"reference": reference}))))
    problems = []
    for place, info in enumerate(bundle.claim.get("supportingInfo", ())):
        target = bundle.follow(info.get("valueReference"))
        kind = target.get("resourceType")
        if "valueAttachment" in info:
            attachments.append(info["valueAttachment"])
        elif kind == "Binary":
            attachments.append(target)  # it has the elements of an Attachment that matter here
        elif "valueReference" not in info or kind == "QuestionnaireResponse":
            continue
        elif not is_document(info["valueReference"].get("reference")):
            problems.append(f"supportingInfo[{place}] was not kept. It is no document or form in the Bundle.")
    for attachment in attachments:
        data = attachment.get("data") or bundle.follow({"reference": attachment.get("url")}).get("data")
        try:
            if not data:
                raise Refusal({"content": NOT_INLINE})
            check_count(len(taken) + 1)
            taken.append(_document(attachment, decode_once(data)))
        except Refusal as refused:
            problems.append(_not_kept(attachment, str(refused)))
    return taken, problems


def upload_in(parameters: Any) -> Upload:
    """Returns what a `$submit-attachment` sends. Raises a FhirError, or a Refusal of one of its files."""
    check_valid(parameters, "Parameters")
    every = parameters.get("parameter", ())
    given = {each.get("name"): each for each in every}
    payer_id, number = (
        given.get(name, {}).get("valueIdentifier", {}).get("value") for name in ("PayerId", "TrackingId")
    )
    contents = [
        part.get("resource", {})
        for each in every
        if each.get("name") == "Attachment"
        for part in each.get("part", ())
        if part.get("name") == "Content"
    ]
    attachments = [each for content in contents for each in _attachments(content) or [{}]]
    inline = [each for each in attachments if "data" in each]
    if not (payer_id and number and inline):
        message = (
            "Give PayerId and TrackingId as Identifiers, and an Attachment "
            "whose Content is a DocumentReference with its data inline."
        )
        raise refusal(400, "required", message)
    problems = [_not_kept(each, NOT_INLINE) for each in attachments if "data" not in each]
    return Upload(payer_id, number, [_document(each, decode(each["data"])) for each in inline], problems)


def _attachments(resource: Json) -> list[Json]:
    """Returns the Attachments of a resource that stands for a document."""
    match resource.get("resourceType"):
        case "DocumentReference":
            return [each["attachment"] for each in resource["content"]]
        case "DiagnosticReport":
            return list(resource.get("presentedForm", ()))
        case "Media":
            return [resource["content"]]
    return []


def _not_kept(attachment: Json, reason: str) -> str:
    return f"{attachment.get('title', 'A document')[:200]} was not kept. {reason}"


def _document(attachment: Json, content: bytes) -> PayerDocument:
    """Returns a document. A title is no file's name, so it may gain the ending of its media type."""
    title = attachment.get("title", "attachment")
    if title.lower().endswith(SUFFIXES):
        return PayerDocument(title, content)
    suffix = mimetypes.guess_extension(attachment.get("contentType", "").partition(";")[0].strip())
    return PayerDocument(title + (suffix if suffix in SUFFIXES else ".txt"), content)
