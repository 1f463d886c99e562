"""OperationOutcome, and the error that becomes one."""

import re
from dataclasses import dataclass

from opseval.core.errors import OpsevalError
from opseval.health.formats.fhir.resources import Json

MAX_DIAGNOSTICS_CHARACTERS = 1000
NOT_IN_A_STRING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass(frozen=True)
class Issue:
    """One issue of an OperationOutcome."""

    code: str
    diagnostics: str
    expression: str | None = None
    severity: str = "error"


def outcome(*issues: Issue) -> Json:
    return {
        "resourceType": "OperationOutcome",
        "issue": [
            {
                "severity": issue.severity,
                "code": issue.code,
                "diagnostics": _as_string(issue.diagnostics[:MAX_DIAGNOSTICS_CHARACTERS]),
                **({"expression": [_as_string(issue.expression)]} if issue.expression else {}),
            }
            for issue in issues
        ],
    }


def _as_string(text: str) -> str:
    """Returns a text that may quote a request, with the control characters that FHIR forbids spelt out."""
    return NOT_IN_A_STRING.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


class FhirError(OpsevalError):
    """A refusal: its HTTP status, and one issue or more."""

    def __init__(self, status: int, *issues: Issue) -> None:
        super().__init__(issues[0].diagnostics)
        self.status = status
        self.issues = issues
        self.headers: dict[str, str] = {}

    def with_header(self, name: str, value: str) -> "FhirError":
        self.headers[name] = value
        return self


def refusal(status: int, code: str, diagnostics: str, expression: str | None = None) -> FhirError:
    return FhirError(status, Issue(code, diagnostics, expression))


class SearchBudget:
    """A limit on the work of one request, since every trial shares one event loop."""

    LIMIT = 300_000  # values validated or compared: a fraction of a second

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > self.LIMIT:
            raise refusal(413, "too-costly", "This request is too much work. Narrow it, or split it.")
