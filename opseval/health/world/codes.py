"""The diagnoses and services that the payers know: a few of opseval's, and those of a therapy's file."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from opseval.core.models import Frozen
from opseval.health.formats import ndc
from opseval.health.formats.fhir import names

Kind = Literal["diagnosis", "service"]
COLUMNS = ("kind", "code", "billable", "description")


# A diagnosis or a service.
class Code(Frozen):
    kind: Kind
    code: str
    billable: bool
    description: str
    system: str = Field(names.ICD10CM, exclude=True)

    @property
    def is_inpatient(self) -> bool:
        return self.system == names.ICD10PCS


class CodeTable:
    """Some codes. Of two that are the same, the later is kept."""

    def __init__(self, codes: Iterable[Code]) -> None:
        self._codes = {(each.kind, bare(each.code)): each for each in codes}

    def __iter__(self) -> Iterator[Code]:
        return iter(self._codes.values())

    @property
    def service_systems(self) -> list[str]:
        return list(dict.fromkeys(each.system for each in self if each.kind == "service"))

    def find(self, kind: Kind, code: str) -> Code | None:
        """Returns the code, if it is known, in any of its spellings."""
        return self._codes.get((kind, bare(code)))

    def known(self, kind: Kind, code: str) -> Code:
        """Returns a code that is sure to be in the table."""
        return self._codes[kind, bare(code)]

    def search(self, query: str) -> list[Code]:
        """Returns the codes that start with the query, or whose description has all its words.

        An exact match is first.
        """
        words = set(_words(query))
        found = [
            code
            for (_, spelling), code in self._codes.items()
            if spelling.startswith(bare(query))
            or all(any(known.startswith(word) for known in _words(code.description)) for word in words)
        ]
        return sorted(found, key=lambda code: _words(code.description) != _words(query))


@cache
def built_in() -> CodeTable:
    """Returns the ICD-10-CM, HCPCS Level II and ICD-10-PCS codes of codes.tsv."""
    codes = []
    for line in Path(__file__).with_name("codes.tsv").read_text("utf-8").splitlines():
        row = dict(zip(COLUMNS, line.split("\t"), strict=True))
        if row["kind"] == "service":
            row["system"] = names.ICD10PCS if row["code"][0].isdigit() else names.HCPCS
        codes.append(Code.model_validate(row))
    return CodeTable(codes)


def bare(code: str) -> str:
    """Returns a code's one spelling. Letter case, a decimal point and an NDC's hyphens don't matter."""
    return ndc.as_billed(code.strip()).upper().replace(".", "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
