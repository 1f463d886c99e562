"""The file in a posted form."""

import re
from collections.abc import Mapping

from starlette.datastructures import FormData, UploadFile

from opseval.health.world.documents import PayerDocument
from opseval.health.world.intake import Refusal

FIELD = "content"
NAMED_FILE = re.compile(rb'name="%s"; *filename="[^"]' % FIELD.encode())


def has_file(body: bytes) -> bool:
    """Whether a form's body has a chosen file. A browser sends the field even when it is empty."""
    return NAMED_FILE.search(body) is not None


def chosen_file(form: FormData) -> UploadFile | None:
    file = form.get(FIELD)
    return file if isinstance(file, UploadFile) and file.filename else None


async def uploaded(form: FormData) -> PayerDocument:
    """Returns the form's file. Raises a Refusal, with its problem under the file's field."""
    file = chosen_file(form)
    if file is None:
        raise Refusal({FIELD: "Choose a file to upload."})
    try:
        return PayerDocument(file.filename or "", await file.read())
    except Refusal as refusal:
        raise Refusal({FIELD: str(refusal)}) from None


def is_resend(form: FormData, document: PayerDocument, held: Mapping[int, PayerDocument]) -> bool:
    """Whether this file has arrived since the form's page was shown, as after a double click.

    `held` has the documents by their place among the uploads, and the form says how many there had been.
    """
    count = form.get("held")
    if not (isinstance(count, str) and re.fullmatch(r"[0-9]{1,9}", count)):
        return False
    return any(place >= int(count) and each == document for place, each in held.items())
