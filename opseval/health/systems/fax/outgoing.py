"""Reads a request to send a fax, which is JSON or a form with files."""

import io
import re
from dataclasses import dataclass
from typing import Any

from pydantic import Field, ValidationError
from python_multipart import parse_form
from python_multipart.exceptions import FormParserError

from opseval.core import pdf
from opseval.core.base64_text import decode
from opseval.core.http import Request
from opseval.core.models import Frozen, first_problem
from opseval.health.formats.paper import page_count
from opseval.health.world.intake import Refusal

MAX_FILES = 10
MAX_PAGES = 20
MAX_CHARACTERS = 60_000
MAX_FORM_PARTS = 20
TOO_LONG = f"A fax may have at most {MAX_PAGES} pages, and {MAX_CHARACTERS:,} characters."


class _File(Frozen):
    filename: str = Field("", max_length=200)
    content_base64: str


class _Fields(Frozen):
    to: str = Field(max_length=40)
    cover_text: str = Field("", max_length=MAX_CHARACTERS)
    tag: str = Field("", max_length=100)
    files: tuple[_File, ...] = Field((), max_length=MAX_FILES)


@dataclass(frozen=True)
class Outgoing:
    """A fax that the agent asks to have sent."""

    number: str  # ten digits
    tag: str
    cover_text: str
    files: tuple[bytes, ...]

    @classmethod
    def of(cls, request: Request) -> "Outgoing":
        """Returns the fax in a request, with its files unread. Raises a Refusal."""
        try:
            if request.media_type == "multipart/form-data":
                texts, files = _form(request)
                fields = _Fields.model_validate(texts)
            else:
                fields = _Fields.model_validate_json(request.body)
                files = [decode(each.content_base64) for each in fields.files]
        except ValidationError as error:
            raise Refusal({"body": first_problem(error)[:300]}) from None
        except FormParserError:
            raise Refusal({"body": "The form is malformed."}) from None
        except ValueError:
            raise Refusal({"files": "content_base64 is not base64."}) from None
        number = ten_digits(fields.to)
        if number is None:
            raise Refusal({"to": "`to` must be a number of ten digits, with or without +1."})
        if not (files or fields.cover_text.strip()) or len(files) > MAX_FILES:
            raise Refusal({"files": f"Send a `cover_text`, or from 1 to {MAX_FILES} files, or both."})
        return cls(number, fields.tag, fields.cover_text, tuple(files))

    def read(self) -> tuple[str, int]:
        """Returns its text and its number of pages. Raises a Refusal for a file that can't be faxed."""
        texts = []
        pages = 0
        steps = 0
        for content in (self.cover_text.encode(), *self.files) if self.cover_text.strip() else self.files:
            if pdf.is_pdf(content):
                read = pdf.read_pdf(content)
                steps += read.steps
                if not read.is_whole or steps > pdf.MAX_STEPS:
                    raise Refusal({"files": f"The PDFs are too long or too intricate. {TOO_LONG}"})
                if not read.pages:
                    raise Refusal({"files": "A PDF is damaged, or needs a password."})
                texts.append(read.text)
                pages += len(read.pages)
            else:
                texts.append(_plain_text(content))
                pages += page_count(texts[-1][: MAX_CHARACTERS + 1])
            if pages > MAX_PAGES or sum(map(len, texts)) > MAX_CHARACTERS:
                raise Refusal({"files": TOO_LONG})
        return "\n".join(texts), pages


def ten_digits(number: str) -> str | None:
    """Returns a North American number without its country code and punctuation. None for any other text."""
    found = re.fullmatch(r"1?([2-9][0-9]{9})", re.sub(r"[\s().+-]", "", number))
    return found[1] if found else None


def _plain_text(content: bytes) -> str:
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip() or "\0" in text or "\ufffd" in text:
        raise Refusal({"files": "Each file must be a PDF, or text in UTF-8."})
    return text


def _form(request: Request) -> tuple[dict[str, str], list[bytes]]:
    """Returns a form's texts by name, and its files in order."""
    if "boundary=" not in request.headers["content-type"]:
        raise Refusal({"body": "The form's Content-Type has no boundary."})
    if request.body.lower().count(b"content-disposition") > MAX_FORM_PARTS:
        raise Refusal({"body": f"A form may have at most {MAX_FORM_PARTS} parts."})
    texts: dict[str, str] = {}
    files: list[Any] = []

    def add_text(field: Any) -> None:
        texts[field.field_name.decode(errors="replace")] = (field.value or b"").decode(errors="replace")

    headers = {"Content-Type": request.headers["content-type"].encode(errors="replace")}
    parse_form(headers, io.BytesIO(request.body), add_text, files.append)
    contents = []
    for file in files:
        file.file_object.seek(0)
        contents.append(file.file_object.read())
        file.close()
    return texts, contents
