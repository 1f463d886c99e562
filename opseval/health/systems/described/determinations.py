"""What a reply told the agent. It is read through the file's patterns, whoever wrote the reply."""

from collections.abc import Iterator
from typing import Any

from opseval.core.errors import OpsevalError
from opseval.health.formats.fhir.matching import fold
from opseval.health.operations import (
    PAYER_CLAIMS,
    PAYER_CODES,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
)
from opseval.health.systems.described.held import HeldRequest, HeldRequests, numbers_in
from opseval.health.systems.described.names import LATER_PAGE, NOT_FOUND
from opseval.health.systems.described.requests import Subjects
from opseval.health.systems.described.results import GRANT_NAMES, GRANTING, amount_in, decision_in, grant_in
from opseval.health.systems.described.routes import Answer
from opseval.health.values import ELIGIBILITY, Determination
from opseval.patterns.reading import Values


class Unclear(OpsevalError):
    """The error of a reply that fits its pattern, and that can't be tied to what the agent did."""


class Determinations:
    """A reader of one API's answers."""

    def __init__(self, held: HeldRequests, subjects: Subjects) -> None:
        self._held = held
        self._subjects = subjects

    def read(self, operation: str | None, asked: Values, answer: Answer) -> tuple[Determination, ...]:
        """Returns each decision in the answer to a request with these values. Raises Unclear."""
        found: list[dict[str, Any]] = []
        if operation in (PAYER_LOOKUP, PAYER_SUBMIT):
            self._number_new_requests(asked, answer.results)
        for result in answer.results:
            decision = decision_in(result)
            about = {name: asked.get(name) or result.get(name, "") for name in ("payer_id", "member_id")}
            if decision == NOT_FOUND and not self._shows_absence(asked):
                continue
            if operation == PAYER_ELIGIBILITY and decision:
                found.append(about | _coverage(result, answer.names))
            elif operation == PAYER_CLAIMS and decision:
                day = self._service_date(asked, result, is_alone=len(answer.results) == 1)
                found.append(about | _claim(result) | {"topic": day})
            elif decision == "not-required":
                services = self._subjects.services_in(asked, asked)
                topic = services[0].values["service_code"].upper()
                found.append(about | {"topic": topic, "decision": decision, "reason": result.get("reason")})
            elif operation not in (PAYER_REQUIREMENTS, PAYER_CODES):
                found += (about | each for each in self._case(asked, result))
        return tuple(map(Determination.model_validate, found))

    def _shows_absence(self, asked: Values) -> bool:
        """Whether an empty answer shows that there is nothing: it is a first page, for the right person."""
        job = self._subjects.job_for(asked)
        details = (name for name in ("birth_date", "last_name") if name in asked and name in job)
        is_right_person = all(fold(asked[name]) == fold(job[name]) for name in details)
        return is_right_person and not asked.get(LATER_PAGE)

    def _number_new_requests(self, asked: Values, results: list[Values]) -> None:
        """Gives a request with no case number yet that of the one new result that may be about it."""
        if self._held.asked_for(asked):
            return
        member = {name: asked[name] for name in asked.keys() & {"member_id"}}
        claimants: dict[HeldRequest, list[Values]] = {}
        for result in (each for each in results if numbers_in(each) and not self._held.told_of(each)):
            requests = self._held.may_be(member | result)
            if not requests:
                self._held.add_other(numbers_in(result))
            for request in requests:
                claimants.setdefault(request, []).append(result)
        for request, own_results in claimants.items():
            unclaimed = [each for each in own_results if not self._held.told_of(each)]
            alike = [each for each in claimants if claimants[each] == own_results]
            if len(own_results) > len(alike):
                raise Unclear("it lists several requests that may be the agent's, and nothing tells which is")
            for result in unclaimed[:1]:
                self._held.add(request, numbers_in(result))

    def _case(self, asked: Values, result: Values) -> Iterator[dict[str, Any]]:
        """Yields what a result says of a request for authorization, in each way that is true to say it."""
        held = self._held.told_of(result) or self._held.asked_for(asked)
        number = result.get("case_number")
        if held:
            self._held.add(held, numbers_in(result))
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

    def _service_date(self, asked: Values, result: Values, *, is_alone: bool) -> str:
        """Returns the date of service that an answer is about. For a range, it is the job's."""
        if day := result.get("service_date") or asked.get("service_date"):
            return str(day)
        own_day = self._subjects.job_for(asked).get("service_date", "")
        if not own_day or not asked.get("start_date", own_day) <= own_day <= asked.get("end_date", own_day):
            return ""
        if not is_alone and asked.get("start_date", "") != asked.get("end_date"):
            raise Unclear("it lists several claims with no {service_date}, so nothing tells the job's")
        return str(own_day)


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
