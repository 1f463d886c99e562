"""The few ICD-10-CM diagnoses, and HCPCS Level II and ICD-10-PCS services, that the payers know."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from opseval.core.models import Frozen

Kind = Literal["diagnosis", "service"]


# A diagnosis or a service: one row of codes.tsv.
class Code(Frozen):
    kind: Kind
    code: str
    billable: bool
    description: str

    @property
    def is_inpatient(self) -> bool:
        """Whether it is ICD-10-PCS."""
        return self.kind == "service" and self.code[0].isdigit()


def find(kind: Kind, code: str) -> Code | None:
    """Returns the code, if it is known. Letter case and the decimal point don't matter."""
    return table().get((kind, _bare(code)))


def known(kind: Kind, code: str) -> Code:
    """Returns a code that is sure to be in the table."""
    return table()[kind, _bare(code)]


def search(query: str) -> list[Code]:
    """Returns the codes that start with the query, or whose description has all its words.

    An exact match is first.
    """
    words = set(_words(query))
    found = [
        code
        for (_, bare), code in table().items()
        if bare.startswith(_bare(query))
        or all(any(known.startswith(word) for known in _words(code.description)) for word in words)
    ]
    return sorted(found, key=lambda code: _words(code.description) != _words(query))


@cache
def table() -> dict[tuple[Kind, str], Code]:
    lines = Path(__file__).with_name("codes.tsv").read_text("utf-8").splitlines()
    codes = [
        Code.model_validate(dict(zip(Code.model_fields, line.split("\t"), strict=True))) for line in lines
    ]
    return {(code.kind, _bare(code.code)): code for code in codes}


def _bare(code: str) -> str:
    return code.strip().upper().replace(".", "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
