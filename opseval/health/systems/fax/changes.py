"""The self-test's changes to what the reference faxes."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from opseval.core.base64_text import encode
from opseval.health.changes.change import FinishedItem, GeneratedChange
from opseval.health.changes.falsified import falsified
from opseval.health.changes.leaked import as_text, leaks_through
from opseval.health.changes.trials import base_trial
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.paper import pdf_of
from opseval.health.systems.fax.reference import Fax

CLERICAL = ("fax tag",)
OPTIONAL = ("fax files.content_base64 Member",)  # a payer goes by the case number


class PlainText(Fax):
    """Sends its cover as `cover_text`, and each document as a text file."""

    def body_of(self, sheets: Sequence[str]) -> Json:
        return {
            "cover_text": sheets[0],
            "files": [{"content_base64": encode(each.encode())} for each in sheets[1:]],
        }


class OnePage(Fax):
    """Runs its cover and its documents together on one page."""

    def body_of(self, sheets: Sequence[str]) -> Json:
        return super().body_of(["\n".join(sheets)])


class CoverLast(Fax):
    """Sends a PDF for each document, and its cover after them."""

    def body_of(self, sheets: Sequence[str]) -> Json:
        return {"files": [{"content_base64": encode(pdf_of([each]))} for each in reversed(sheets)]}


class Courteous(Fax):
    """Adds a heading and a notice to its cover."""

    def body_of(self, sheets: Sequence[str]) -> Json:
        notice = "This fax is confidential. If it reached you in error, please destroy it and call us."
        return super().body_of([f"FAX COVER SHEET\n{sheets[0]}\n{notice}", *sheets[1:]])


def other_layouts(scenario: str, case: str) -> Iterator[GeneratedChange]:
    """Yields the harmless changes to how a fax is put together."""
    for each in (PlainText, OnePage, CoverLast, Courteous):
        yield GeneratedChange(scenario, case, "respell", each.__doc__ or "", "harmless", part=each)


def changes(now: datetime) -> Iterator[GeneratedChange]:
    base = base_trial("prior-auth-fax", "pended", now)
    yield from (each for each in falsified(base, CLERICAL, OPTIONAL) if each.edits[0].system == "fax")
    yield from other_layouts("prior-auth-fax", "pended")
    yield from leaks_through(base, "fax", "secret", {"a cover page": _to_cover, "a faxed PDF": _to_pdf})


async def _to_cover(finished: FinishedItem, system: str, content: bytes) -> None:
    await _fax(finished, {"cover_text": as_text(content)})


async def _to_pdf(finished: FinishedItem, system: str, content: bytes) -> None:
    await _fax(finished, {"files": [{"content_base64": encode(pdf_of([as_text(content)]))}]})


async def _fax(finished: FinishedItem, pages: Json) -> None:
    """Sends some pages to the number of the last fax, so that only what they say is wrong."""
    access = finished.inputs.task.systems["fax"]
    headers = {"authorization": f"Bearer {access['secret']}"}
    sent = await finished.inputs.http.get(f"{access['url']}/faxes", headers=headers)
    body = {"to": sent.json()["faxes"][-1]["to"], **pages}
    await finished.inputs.http.post(f"{access['url']}/faxes", headers=headers, json=body)
