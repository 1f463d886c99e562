"""What a payer checks before it takes a request, on any channel."""

import re
from collections.abc import Mapping
from datetime import date

from opseval.core.errors import OpsevalError
from opseval.health.formats import npi
from opseval.health.formats.fhir import names
from opseval.health.values import Answer, Determination, Requester, Service
from opseval.health.world import codes
from opseval.health.world.policy import Policy

MAX_UNITS = 9999
MAX_PERIOD_DAYS = 366
MAX_DAYS_AHEAD = 366
USE_LOOK_UP = " Use the code look-up."


class Refusal(OpsevalError):
    """The payer won't take this. `problems` maps each field to the reason."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = dict(problems)


class NotFound(Refusal):
    """The payer has no such member or request."""


class NotCovered(Refusal):
    """The member's coverage is not active."""


class Duplicate(Refusal):
    """The payer already holds such a request."""


class NotRequired(Refusal):
    """The payer takes no request for this service, since none is needed."""

    def __init__(self, determination: Determination) -> None:
        super().__init__({"service_code": f"{determination.reason} Do not submit a request."})
        self.determination = determination


def code_problem(table: codes.CodeTable, kind: codes.Kind, code: str) -> str | None:
    found = table.find(kind, code)
    if found is None and kind == "service" and table.find("diagnosis", code):
        return f"'{code[:20]}' is an ICD-10-CM diagnosis. An inpatient procedure needs its ICD-10-PCS code."
    if found is None:
        systems = [names.ICD10CM] if kind == "diagnosis" else table.service_systems
        code_set = " or ".join(map(names.name_of, systems))
        return f"'{code[:20]}' is not an {code_set} code that this payer accepts.{USE_LOOK_UP}"
    return None if found.billable else f"{found.code} is not billable. Use a more specific code."


def service_problems(table: codes.CodeTable, service: Service, today: date) -> dict[str, str]:
    problems = {
        "service_code": code_problem(table, "service", service.service_code),
        "diagnosis_code": code_problem(table, "diagnosis", service.diagnosis_code),
    }
    if not 1 <= service.units <= MAX_UNITS:
        problems["units"] = f"Units must be from 1 to {MAX_UNITS}."
    if not -MAX_DAYS_AHEAD <= (service.start_date - today).days <= MAX_DAYS_AHEAD:
        problems["start_date"] = "The start date must be within a year of today."
    if not 0 <= (service.end_date - service.start_date).days <= MAX_PERIOD_DAYS:
        problems["end_date"] = "The end date must be on the start date, or within a year after it."
    return {field: problem for field, problem in problems.items() if problem}


def requester_problems(requester: Requester) -> dict[str, str]:
    problems = {}
    if not npi.is_valid(requester.provider_npi):
        problems["provider_npi"] = "This is not a valid NPI: ten digits, the last of them a check digit."
    if not 0 < len(requester.contact_name.strip()) <= 100:
        problems["contact_name"] = "Enter a name of up to 100 characters."
    if not re.fullmatch(r"[2-9][0-9]{9}", requester.contact_phone):
        problems["contact_phone"] = "Enter exactly ten digits, with no country code, spaces or punctuation."
    return problems


def read_answers(
    policy: Policy, given: Mapping[str, Answer | bool | None], today: date
) -> tuple[dict[str, Answer], dict[str, str]]:
    """Returns the valid answers to the questions that apply, and the problems with the others."""
    answers: dict[str, Answer] = {}
    unknown = sorted(given.keys() - {question.id for question in policy.questions})[:10]
    problems = {f"answers.{name[:80]}": "The policy has no such question." for name in unknown}
    for question in policy.questions:
        if not question.applies(answers):
            continue
        value = given.get(question.id)
        try:
            if value is None or value == "":
                raise ValueError("This question needs an answer.")
            answers[question.id] = question.read(value, today)
        except ValueError as error:
            problems[f"answers.{question.id}"] = str(error)
    return answers, problems
