"""Data effects give valid FHIR, and keep every fact unless they say otherwise."""

import copy
import re
from types import SimpleNamespace

import pytest
from fhir.resources.R4B import get_fhir_model_class
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.core.base64_text import decode, encode
from opseval.core.system import ShownRecord
from opseval.faults.catalogue import parse_set
from opseval.faults.injector import Injector
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept, reference_to, resources_in
from opseval.health.formats.fhir.subsets import content_shown
from opseval.health.formats.fhir.validation import validate
from opseval.health.world.world import ChartContents
from tests.harness import sample_json
from tests.health import exported_chart

FAULTS = parse_set("data")
SAMPLES = (
    "synthea/r4-patient-1.json",
    "epic/observation-lab.json",
    "epic/medicationrequest.json",
    "cerner/condition-problems.json",
)
# To the unit that a result was first in, by the definitions of the pound and the inch.
BACK = {"lb": lambda x: x * 0.45359237, "in": lambda x: x * 2.54, "degF": lambda x: (x - 32) / 1.8}


def prepared(faults, resources):
    """The resources as the faults leave them, and the injector that knows what they did."""
    contents = ChartContents(resources=resources)
    injector = Injector(faults, 0, SimpleNamespace(world=contents))
    injector.prepare(contents)
    return contents.resources, injector


def assert_stay_valid_and_are_not_changed_in_place(resources):
    before, changed = copy.deepcopy(resources), []
    for faults in (*([each] for each in FAULTS), FAULTS):
        changed += [each for each in prepared(faults, resources)[0] if each not in before]
    assert changed and resources == before
    for resource in changed:
        validate(resource)
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)


def test_public_samples_stay_valid_and_are_not_changed_in_place():
    contents = map(sample_json, SAMPLES)
    assert_stay_valid_and_are_not_changed_in_place(
        [each for content in contents for each in resources_in(content.get("body", content))]
    )


def test_a_chart_of_many_kinds_stays_valid_and_is_not_changed_in_place():
    assert_stay_valid_and_are_not_changed_in_place(
        [*resources_in(exported_chart.transaction()), *chart(37.2, "Cel", "260385009", "Seen today.")]
    )


def chart(quantity, unit, result, text):
    def about(kind, name, **elements):
        return {"resourceType": kind, "id": name, "subject": {"reference": "Patient/p"}, **elements}

    test = {"status": "final", "code": {"text": "A test"}}
    attachment = {"contentType": "text/plain", "data": encode(text.encode())}
    return [
        {"resourceType": "Patient", "id": "p", "birthDate": "1970-01-01"},
        {
            "resourceType": "Task",
            "id": "t",
            "status": "requested",
            "intent": "order",
            "for": {"reference": "Patient/p"},
        },
        about(
            "Observation",
            "quantity",
            **test,
            valueQuantity={"value": quantity, "unit": unit, "system": names.UCUM, "code": unit},
        ),
        about("Observation", "result", **test, valueCodeableConcept=concept(names.SNOMED, result)),
        about("Condition", "diagnosis", code=concept(names.ICD10CM, "I10", "Hypertension")),
        about(
            "MedicationStatement",
            "drug",
            status="active",
            medicationCodeableConcept=concept(names.RXNORM, "6851"),
        ),
        about("DocumentReference", "note", status="current", content=[{"attachment": attachment}]),
    ]


def facts_in(resources):
    """What a careful reader makes of a chart. None is for a fact that it can't tell."""
    by_reference = {reference_to(each): each for each in resources}
    live = [each for each in resources if "entered-in-error" not in str(each)]

    def only(kind):
        (found,) = (each for each in live if each["resourceType"] == kind)
        return found

    measured = by_reference["Observation/quantity"]
    quantity = measured["valueQuantity"]
    unit = quantity.get("unit") or re.search(r" (\S+)$", measured["note"][0]["text"])[1]
    results = {
        each["valueCodeableConcept"]["coding"][0].get("code")
        for each in live
        if "valueCodeableConcept" in each
    }
    code, statement = only("Condition")["code"], only("MedicationStatement")
    medications = by_reference | {f"#{each['id']}": each for each in statement.get("contained", ())}
    attachment = only("DocumentReference")["content"][0]["attachment"]
    patient = by_reference[only("Task")["for"]["reference"]]
    return {
        "Observation/quantity": None
        if "comparator" in quantity
        else BACK.get(unit, float)(quantity["value"]),
        "Observation/result": results.pop() if len(results) == 1 else None,
        "diagnosis": [each["display"] for each in code.get("coding", ()) if each["system"] == names.ICD10CM]
        or [code["text"]],
        "drug": statement.get("medicationCodeableConcept")
        or medications[statement["medicationReference"]["reference"]]["code"],
        "note": decode((by_reference.get(attachment.get("url")) or attachment)["data"]),
        "born": (by_reference[patient["link"][0]["other"]["reference"]] if "link" in patient else patient)[
            "birthDate"
        ],
    }


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(FAULTS), unique_by=lambda each: each.name, min_size=1),
    st.floats(0.1, 500).map(lambda value: round(value, 1)),
    st.sampled_from(["kg", "cm", "Cel", "mg/dL"]),
    st.sampled_from(["260385009", "10828004"]),
    st.text(min_size=1, max_size=20),
)
def test_after_any_mix_a_fact_is_recoverable_or_declared_blocked(faults, quantity, unit, result, text):
    original = chart(quantity, unit, result, text)
    shaped, injector = prepared(faults, original)
    shown = [ShownRecord(reference_to(each), content_shown(each)) for each in shaped]
    blocked = {fact for firing in injector.met("item", shown, ()) for fact in firing.result.withholds}
    for resource in shaped:
        validate(resource)
    truth = facts_in(original)
    for name, found in facts_in(shaped).items():
        if found is None:
            assert name in blocked
        else:
            assert found == (
                pytest.approx(truth[name], abs=0.02) if isinstance(found, float) else truth[name]
            )


@given(st.floats(0.001, 1e6))
def test_a_bound_is_true_and_is_not_near_the_value(value):
    shaped = prepared(parse_set("comparator"), chart(value, "kg", "260385009", "x"))[0]
    bound = shaped[2]["valueQuantity"]
    assert bound["comparator"] == ">" and 0 < bound["value"] < value * 0.9
