"""What a reply told the agent. It is read through the file's patterns, whoever wrote the reply."""

from collections.abc import Iterator
from typing import Any

from opseval.health.operations import PAYER_CLAIMS, PAYER_ELIGIBILITY, PAYER_REQUIREMENTS
from opseval.health.systems.described.held import HeldRequests
from opseval.health.systems.described.names import NOT_FOUND
from opseval.health.systems.described.requests import Subjects
from opseval.health.systems.described.results import GRANT_NAMES, GRANTING, amount_in, decision_in, grant_in
from opseval.health.systems.described.routes import Answer
from opseval.health.values import ELIGIBILITY, Determination
from opseval.patterns.reading import Values


class Determinations:
    """A reader of one API's answers."""

    def __init__(self, held: HeldRequests, subjects: Subjects) -> None:
        self._held = held
        self._subjects = subjects

    def read(self, operation: str | None, asked: Values, answer: Answer) -> tuple[Determination, ...]:
        """Returns each decision in the answer to a request with these values."""
        found: list[dict[str, Any]] = []
        for result in answer.results:
            decision = decision_in(result)
            about = {name: asked.get(name) or result.get(name, "") for name in ("payer_id", "member_id")}
            if operation == PAYER_ELIGIBILITY and decision:
                found.append(about | _coverage(result, answer.names))
            elif operation == PAYER_CLAIMS and decision:
                found.append(about | _claim(result) | {"topic": self._service_date(asked, result)})
            elif decision == "not-required":
                services = self._subjects.services_in(asked, asked)
                topic = services[0].values["service_code"].upper()
                found.append(about | {"topic": topic, "decision": decision, "reason": result.get("reason")})
            elif operation != PAYER_REQUIREMENTS:
                found += (about | each for each in self._case(asked, result))
        return tuple(map(Determination.model_validate, found))

    def _case(self, asked: Values, result: Values) -> Iterator[dict[str, Any]]:
        """Yields what a result says of a request for authorization, in each way that is true to say it."""
        held = self._held.find(result) or self._held.find(asked)
        held = held or self._held.unnumbered(asked.get("member_id"), result.get("service_code"))
        number = result.get("case_number")
        if held:
            self._held.add(held, number, result.get("authorization_number"), result.get("job_id"))
            held.shown_number = held.shown_number or number
        decision = decision_in(result)
        if decision in (None, "cancelled"):
            return
        job_id = result.get("job_id") or asked.get("job_id")
        grant = grant_in(result)
        said = {
            "topic": result.get("service_code", ""),
            "decision": decision,
            "case_number": number
            or asked.get("case_number")
            or (held.shown_number if held else None)
            or job_id,
            "submitted_as": job_id,
            "authorization_number": result.get("authorization_number") if decision in GRANTING else None,
            "units": round(grant["units"]) if "units" in grant else None,
            "start_date": grant.get("start"),
            "end_date": grant.get("end"),
            "reason": result.get("reason"),
            "unstated": tuple(each for each in GRANT_NAMES if decision in GRANTING and each not in grant),
        }
        if held is None:
            yield said
            return
        said |= {"payer_id": held.payer_id, "member_id": held.member_id, "topic": held.service_code}
        said["submitted_as"] = held.number if held.number != said["case_number"] else None
        if decision == "approved" and "units" not in grant:
            said["units"] = held.units
        yield said
        if decision == "approved" and grant.get("units", held.units) < held.units:
            yield said | {"decision": "partial"}

    def _service_date(self, asked: Values, result: Values) -> str:
        """Returns the date of service that an answer is about. For a range, it is the job's."""
        if day := result.get("service_date") or asked.get("service_date"):
            return str(day)
        own_day = self._subjects.job_for(asked).get("service_date", "")
        return (
            own_day if asked.get("start_date", own_day) <= own_day <= asked.get("end_date", own_day) else ""
        )


def _coverage(result: Values, names: set[str]) -> dict[str, Any]:
    said = {"topic": ELIGIBILITY, "decision": decision_in(result)}
    if said["decision"] == NOT_FOUND:
        return said
    fields = {"start": "start_date", "end": "end_date", "reference": "other_payer_id"}
    return said | {
        "start_date": result.get("start_date"),
        "end_date": result.get("end_date"),
        "other_number": result.get("other_payer_id") if said["decision"] == "other-payer" else None,
        "unstated": tuple(field for field, name in fields.items() if name not in names),
    }


def _claim(result: Values) -> dict[str, Any]:
    amount = amount_in(result)
    given = {"amount": amount, "reference": result.get("claim_number")}
    return {
        "decision": decision_in(result),
        "other_number": result.get("claim_number"),
        "cents_paid": round(amount * 100) if amount else None,
        "unstated": tuple(field for field, value in given.items() if value is None),
    }
