"""Reads a therapy's file, and gives the scenario that it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.health.workflows.therapies.cases import Patients, derived_cases
from opseval.health.workflows.therapies.file_format import TherapyFile
from opseval.health.workflows.therapies.policies import PolicyReader
from opseval.health.workflows.therapies.soundness import Mistake, mistakes_in_policy, mistakes_in_therapy
from opseval.health.workflows.therapies.therapy import EVIDENCE_TYPES, Therapy
from opseval.health.world.policy import Policy

FOLDER = "therapies"
# These three have workflows by older names, which bring the therapy, so a run need not store it.
WORKFLOWS = {"infliximab": "prior-auth", "knee-replacement": "knee-replacement", "cpap": "cpap"}
PAYERS = {
    "primary": {"id": "99017", "name": "Larkspur Health Plan"},
    "former": {"id": "99042", "name": "Tidewell Mutual"},
}
BUDGETS = {"requests": 80, "retries": 8, "seconds": 600}


@dataclass(frozen=True)
class ReadTherapy:
    """A therapy's file, before anything is derived from it."""

    written: TherapyFile
    therapy: Therapy
    policy: Policy


def as_scenario(document: files.Document) -> dict[str, Any]:
    """Returns the content of the scenario that a therapy's file stands for."""
    path = document.paths[0]
    is_built_in = path.stem in WORKFLOWS and path.resolve() == _shipped(path.stem).resolve()
    read = built_in(path.stem) if is_built_in else _read(document)
    policy = read.policy
    cases: dict[str, Any] = {}
    if not is_built_in:  # whose files have every case and limit, and which the tests prove
        patients = Patients(read.therapy, _with_limits(read))
        _refuse(mistakes_in_policy(patients), document)
        policy = patients.policy
        cases = derived_cases(patients)
        files.refuse_unknown_drops(document, [*cases, "denied"])
    if "denied" in read.written.cases:
        cases = {name: each for name, each in cases.items() if not name.startswith("denied-")}
    settings = {"payers": PAYERS, "policy": policy.model_dump(mode="json", exclude_defaults=True)}
    if not is_built_in:
        settings["therapy"] = read.therapy.model_dump(mode="json", exclude_defaults=True)
    return {
        "description": read.written.description or policy.title,
        "workflow": WORKFLOWS[path.stem] if is_built_in else "prior-auth",
        "systems": ["fhir", "portal"],
        "budgets": BUDGETS,
        "cases": {name: each for name, each in (cases | read.written.cases).items() if each is not False},
        "settings": settings,
    }


@cache
def built_in(name: str) -> ReadTherapy:
    """Returns a therapy that comes with opseval."""
    return _read(files.Document((_shipped(name),), files.read(_shipped(name))))


def _shipped(name: str) -> Path:
    return files.shipped(FOLDER) / f"{name}.yaml"


def _read(document: files.Document) -> ReadTherapy:
    written = document.parse(TherapyFile, document.data)
    evidence = []
    for name, content in written.evidence.items():
        at = ("evidence", name)
        if "resource" not in content:
            raise document.error(at, f"it needs a `resource`: {', '.join(EVIDENCE_TYPES)}")
        resource = document.choose("resource", content["resource"], EVIDENCE_TYPES, (*at, "resource"))
        evidence.append(
            document.parse(EVIDENCE_TYPES[resource], content | {"id": name, "resource": resource}, at)
        )
    own = {name: getattr(written, name) for name in ("specialty", "order", "diagnoses", "routine_results")}
    therapy = document.parse(Therapy, own | {"evidence": evidence})
    _refuse(mistakes_in_therapy(therapy), document)
    policy = PolicyReader(written.policy, therapy, document).read(
        written.description or document.paths[0].stem
    )
    therapy = Therapy.model_validate(
        own | {"evidence": evidence, "uncovered": _uncovered(therapy, policy, document)}
    )
    return ReadTherapy(written, therapy, policy)


def _uncovered(therapy: Therapy, policy: Policy, document: files.Document) -> list[str]:
    """Returns the products and the diagnoses that a criterion denies, whatever else is true."""
    uncovered = []
    for field, codes in (("diagnosis_code", therapy.diagnoses), ("service_code", therapy.order.codes)):
        rules = [each for each in policy.criteria if each.field == field]
        denied = [code for code in codes if any(code not in each.one_of for each in rules)]
        if len(denied) == len(codes):
            at = ("policy", "criteria", policy.criteria.index(rules[0]))
            raise document.error(at, f"it denies {', '.join(codes)}, so no order could be approved")
        uncovered += denied
    products = therapy.order.codes.items()
    return uncovered + [code for code, each in products if each.diagnosis in uncovered]


def _with_limits(read: ReadTherapy) -> Policy:
    """Returns the policy. A limit that the file leaves out is what the largest usual order needs."""
    patients = Patients(read.therapy, read.policy)
    services = [patients.service(each) for each in patients.with_facts({})]
    limits = {
        "max_units": read.written.policy.max_units or max(each.units for each in services),
        "valid_days": read.written.policy.valid_days
        or max((each.end_date - each.start_date).days + 1 for each in services),
    }
    return read.policy.model_copy(update=limits)


def _refuse(mistakes: Iterable[Mistake], document: files.Document) -> None:
    for at, problem in mistakes:
        raise document.error(at, problem)
