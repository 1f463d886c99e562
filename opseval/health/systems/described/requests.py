"""What a request's values come to: whom it is about, and what it asks for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opseval.health.formats.fhir.matching import fold
from opseval.health.systems.described.names import ANSWERS, DOCUMENTS, SERVICES
from opseval.health.values import Requester, Service, Submission, Submitted
from opseval.health.world import codes, intake
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values

ORDER_FIELDS = ("payer_id", "member_id", *Service.model_fields, *Requester.model_fields)
SUBJECT_NAMES = {"payer_id", "member_id", "last_name", "birth_date"}
# With no world, as under `opseval proxy`, these stand for what an API doesn't carry.
UNKNOWN: Values = {
    **dict.fromkeys(ORDER_FIELDS, ""),
    "units": 0,
    "start_date": "0001-01-01",
    "end_date": "9999-12-31",
    "answers": {},
}


@dataclass(frozen=True)
class Asked:
    """One service that a submission asks for. What the API doesn't carry is the order's."""

    values: Values
    answers: dict[str, Any]  # those that were sent
    true_answers: Mapping[str, Any]
    assumed: tuple[str, ...]

    def submitted(self, case_number: str, world: HealthWorld | None) -> Submitted:
        """Returns it as a change, spelt as opseval's own payers would hold it."""
        fields = {name: self.values[name] for name in ORDER_FIELDS} | {"units": round(self.values["units"])}
        for kind in ("service", "diagnosis"):
            known = (world.codes if world else codes.built_in()).find(kind, fields[f"{kind}_code"])
            fields[f"{kind}_code"] = known.code if known else fields[f"{kind}_code"].upper()
        answers = {}
        for payer in world.payers.values() if world else ():
            for policy in payer.policies:
                valid, _ = intake.read_answers(policy, {**self.true_answers, **self.answers}, payer.today)
                answers = {name: each for name, each in valid.items() if name in self.answers}
        submission = Submission.model_validate(fields | {"answers": answers})
        return Submitted(case_number=case_number, submission=submission, assumed=self.assumed)


class Subjects:
    """Finds the member, the payer and the order that a request is about."""

    def __init__(self, world: HealthWorld | None) -> None:
        self._jobs = world.jobs if world else {}
        self._payers = list(world.payers.values()) if world else []

    def job_for(self, values: Values) -> Values:
        """Returns what the chart says of the job that a request is nearest to."""
        named = (
            each for each in self._jobs.values() if _is_named(each["last_name"], each["birth_date"], values)
        )
        first = next(iter(self._jobs.values()), {})
        return UNKNOWN | (self._jobs.get(values.get("member_id", "")) or next(named, first))

    def completed(self, values: Values) -> Values:
        """Returns a request's values with the member and the payer that they lead to, if any."""
        first_row: Values = next(iter(values.get(SERVICES, ())), {})  # where a list's element has the member
        values = {name: first_row[name] for name in first_row.keys() & SUBJECT_NAMES} | values
        if "member_id" in values:
            values["member_id"] = values["member_id"].upper()
        elif "last_name" in values and "birth_date" in values:
            values["member_id"] = self._member_named(values)
        else:
            return values
        holders = (
            payer.id
            for payer in self._payers
            for each in payer.members
            if each.member_id == values["member_id"]
        )
        return {"payer_id": next(holders, self.job_for(values)["payer_id"])} | values

    def services_in(self, values: Values, sent: Values) -> list[Asked]:
        """Returns each service in a submission. `values` are completed, and `sent` are as they came."""
        asked = []
        for row in values.get(SERVICES) or [{}]:
            given = _with_contact(values | self.completed(sent | row))
            job = self.job_for(given)
            assumed = tuple(each for each in ORDER_FIELDS if each not in _with_contact(sent | row))
            asked.append(Asked(job | given, answers_in(given), job["answers"], assumed))
        return asked

    def _member_named(self, values: Values) -> str:
        """Returns the ID of the member with a name and a birth date. One who is covered today comes first."""
        payers = [each for each in self._payers if values.get("payer_id", each.id) == each.id]
        found = [
            (not member.covered_on(payer.today), member.member_id)
            for payer in reversed(payers)
            for member in payer.members
            if _is_named(member.last_name, str(member.birth_date), values)
        ]
        job = self.job_for(values)
        if found:
            return min(found, key=lambda each: each[0])[1]
        if self._jobs and _is_named(job["last_name"], job["birth_date"], values):
            return str(job["member_id"])
        return f"{fold(values['last_name'])} {values['birth_date']}".upper()


def answers_in(values: Values) -> dict[str, Any]:
    """Returns a submission's clinical answers by question, in whichever way its API carries them."""
    whole = values.get("answers")
    answers = dict(whole) if isinstance(whole, dict) else {}
    answers |= {
        name.removeprefix("answers."): each for name, each in values.items() if name.startswith("answers.")
    }
    return answers | {
        row["question"]: row.get("answer") for row in values.get(ANSWERS, ()) if "question" in row
    }


def uploads_in(values: Values) -> list[tuple[str, bytes]]:
    """Returns the name and the content of each document in a request."""
    rows = (values, *values.get(DOCUMENTS, ()))
    return [(row.get("filename") or "document", row["content"]) for row in rows if "content" in row]


def _with_contact(values: Values) -> Values:
    """Returns the values with the contact as a payer holds it: one name, and ten digits."""
    contact = {}
    if "contact_last_name" in values:
        contact["contact_name"] = (
            f"{values.get('contact_first_name', '')} {values['contact_last_name']}".strip()
        )
    if "contact_phone" in values:
        digits = re.sub(r"\D", "", values["contact_phone"])
        contact["contact_phone"] = digits.removeprefix("1") if len(digits) > 10 else digits
    return values | contact


def _is_named(last_name: str, birth_date: str, values: Values) -> bool:
    return values.get("birth_date") == birth_date and fold(values.get("last_name", "")) == fold(last_name)
