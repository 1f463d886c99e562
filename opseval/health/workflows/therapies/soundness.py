"""Finds why no agent could pass a therapy's cases, or why one that reads nothing would."""

from collections.abc import Iterator

from opseval.core import files
from opseval.health.formats.fhir import names
from opseval.health.workflows.therapies.cases import Patients, denials
from opseval.health.workflows.therapies.evidence import Facts
from opseval.health.workflows.therapies.observations import Observation
from opseval.health.workflows.therapies.therapy import Therapy
from opseval.health.workflows.therapies.values import check_code

Mistake = tuple[files.Place, str]
# A request has fields by these names, so no answer may.
REQUEST_NAMES = (
    *(
        "payer_id",
        "member_id",
        "service_code",
        "diagnosis_code",
        "units",
        "start_date",
        "end_date",
        "documents",
    ),
    *("provider_npi", "contact_name", "contact_phone", "birth_date", "resource", "payer_name", "payer_phone"),
)


def mistakes_in_therapy(therapy: Therapy) -> Iterator[Mistake]:
    """Yields each part of a therapy that doesn't fit another."""
    for code in therapy.diagnoses:
        try:
            check_code(code, names.ICD10CM)
        except ValueError as error:
            yield ("diagnoses", code), str(error)
    for code, product in therapy.order.codes.items():
        if product.diagnosis and product.diagnosis not in therapy.diagnoses:
            yield ("order", "codes", code, "diagnosis"), f"add {product.diagnosis} to `diagnoses`"
    for name, (evidence, _) in therapy.offered.items():
        if name in REQUEST_NAMES:
            yield ("evidence", evidence.id), f"a request has its own {name}; give the evidence another name"
    codes = [(each.resource, each.code) for each in therapy.evidence]
    for evidence in therapy.evidence:
        at = ("evidence", evidence.id, "code")
        if codes.count((evidence.resource, evidence.code)) > 1:
            yield at, f"other evidence has the code {evidence.code}, so no agent could tell them apart"
        if evidence.resource == "Condition" and evidence.code in therapy.diagnoses:
            yield at, f"{evidence.code} is among the order's `diagnoses`; test it as `diagnosis_code`"
    if (dose := therapy.order.dose) and dose.weight:
        weight = therapy.offered.get(dose.weight, (None,))[0]
        if not (isinstance(weight, Observation) and weight.unit == "kg" and weight.id == dose.weight):
            yield ("order", "dose", "weight"), "name evidence that is an Observation in kg"


def mistakes_in_policy(patients: Patients) -> Iterator[Mistake]:
    """Yields each reason that the usual patient is not approved, or that no patient is denied."""
    policy = patients.policy
    for facts in patients.with_facts({}):
        if refusal := patients.refusal(facts):
            yield ("order",), f"no payer would take a request for it. {refusal}"
        for question in patients.unanswered(facts):
            evidence = patients.therapy.offered[question][0]
            first = next(evidence.offered()).question.id
            yield (
                ("evidence", evidence.id),
                f"the usual patient has no {question}, so no request could be made; test {first} too",
            )
        sent = patients.sent(facts)
        for criterion in policy.unmet(sent):
            tested = dict.fromkeys(name for each in criterion.tests() for name in (each.field, each.until))
            values = ", ".join(f"{name} {sent[name]}" for name in tested if name in sent)
            yield (
                ("policy", "criteria", policy.criteria.index(criterion)),
                f"the usual patient fails it, with {values}; give the evidence values that meet it",
            )
        if (units := patients.service(facts).units) > policy.max_units:
            yield ("policy", "max_units"), f"the usual order is for {units} units; raise this"
        yield from _rounding_mistakes(patients, facts)
    if not denials(patients):
        yield (
            ("policy", "criteria"),
            "no patient can fail these, so any answer would do; add one that decides",
        )


def _rounding_mistakes(patients: Patients, facts: Facts) -> Iterator[Mistake]:
    """Yields a mistake if a weight that is right as an answer would give the wrong units."""
    dose = patients.therapy.order.dose
    weight = patients.therapy.offered[dose.weight][0] if dose and dose.weight else None
    if isinstance(weight, Observation):
        kilograms = facts[weight.value_fact]
        ends = (kilograms - weight.allowed_error, kilograms + weight.allowed_error)
        if len({patients.therapy.order.units(facts, each) for each in ends}) > 1:
            problem = (
                f"a dose for {kilograms} kg is at the edge of a vial, so rounding would change its units"
            )
            yield ("evidence", weight.id, "value"), f"{problem}; list weights that are clear of one"
