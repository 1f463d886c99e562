import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.health.formats import npi
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.validation import validate
from tests.harness import sample_json
from tests.health.exported_chart import resources, urn

ORDER = {
    "resourceType": "ServiceRequest",
    "status": "active",
    "intent": "order",
    "subject": {"reference": "Patient/1"},
    "code": {"coding": [{"system": "http://loinc.org", "code": "2823-3"}]},
    "note": [{"text": "Fasting"}],
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["id", "coding", "url", "reference", "resourceType"]), inner)
    ),
    max_leaves=6,
)


def test_all_146_resource_types_of_r4_are_known():
    assert len(definitions.resource_types()) == 146


@pytest.mark.parametrize(
    ("change", "code", "expression"),
    [
        ({"status": "bogus"}, "code-invalid", "status"),
        ({"status": None}, "structure", "status"),
        ({"note": {"text": "x"}}, "structure", "note"),
        ({"note": []}, "structure", "note"),
        ({"note": [{"time": "2026"}]}, "required", "note[0].text"),
        ({"subject": [{"reference": "Patient/1"}]}, "structure", "subject"),
        ({"subject": "Patient/1"}, "structure", "subject"),
        ({"subject": {"reference": "#nobody"}}, "invariant", "subject"),
        ({"colour": "red"}, "structure", "colour"),
        ({"authoredOn": "2026-02-30"}, "value", "authoredOn"),
        ({"authoredOn": "2026-02-03T09:00:00"}, "value", "authoredOn"),
        ({"doNotPerform": "true"}, "value", "doNotPerform"),
        ({"quantityQuantity": {"value": "5"}}, "value", "quantityQuantity.value"),
        (
            {"asNeededBoolean": True, "asNeededCodeableConcept": {"text": "x"}},
            "structure",
            "asNeededCodeableConcept",
        ),
        ({"extension": [{"url": "http://x.example"}]}, "invariant", "extension[0]"),
        ({"id": "has space"}, "value", "id"),
        ({"patientInstruction": ""}, "structure", "patientInstruction"),
        ({"contained": [{"resourceType": "Patient", "gender": "f"}]}, "code-invalid", "contained[0].gender"),
    ],
)
def test_an_invalid_resource_is_refused_at_the_place_of_the_fault(change, code, expression):
    with pytest.raises(FhirError) as refused:
        validate(ORDER | change)
    assert [(each.code, each.expression) for each in refused.value.issues] == [
        (code, f"ServiceRequest.{expression}")
    ]


def test_a_primitive_may_be_an_extension_alone():
    absent = {
        "extension": [
            {"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "unknown"}
        ]
    }
    patient = {
        "resourceType": "Patient",
        "_gender": absent,
        "name": [{"given": [None, "B"], "_given": [absent, None]}],
    }
    assert validate(patient) == []


def test_a_required_concept_needs_a_coding_from_its_value_set():
    condition = {
        "resourceType": "Condition",
        "subject": {"display": "x"},
        "clinicalStatus": {"text": "active"},
    }
    with pytest.raises(FhirError, match="condition-clinical"):
        validate(condition)


def test_synthea_is_valid_and_its_references_are_found():
    entries = sample_json("synthea/r4-patient-1.json")["entry"]
    targets = {link.node["reference"] for entry in entries for link in validate(entry["resource"])}
    assert entries[0]["fullUrl"] in targets
    assert targets <= {entry["fullUrl"] for entry in entries}


def test_references_are_found_in_lists_and_contained_resources_but_local_ones_are_left_out():
    found = {
        name: sorted(link.node["reference"] for link in validate(each)) for name, each in resources().items()
    }
    assert found["patient"] == []
    assert found["report"] == sorted(map(urn, ("patient", "potassium")))
    assert found["claim"] == sorted(map(urn, ("patient", "patient", "clinic")))


@given(st.sampled_from(sorted(definitions.elements("ServiceRequest"))), st.booleans(), JSON)
def test_any_json_is_accepted_or_refused_and_never_changed(key, underscore, value):
    resource = ORDER | {"_" * underscore + key: value}
    before = repr(copy.deepcopy(resource))
    try:
        validate(resource)
    except FhirError as refused:
        assert refused.status == 422
    assert repr(resource) == before


def test_the_npi_check_digit_matches_the_example_that_cms_publishes():
    assert npi.with_check_digit("123456789") == "1234567893"
    assert [npi.is_valid(each) for each in ("1234567893", "1234567890", "123456789")] == [True, False, False]
