"""Expected values are worked by hand from RFC 6902 and from FHIR R4's page on FHIRPath Patch."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.health.formats.fhir.outcome import FhirError, SearchBudget
from opseval.health.formats.fhir.patches import patched, without_elements

PATIENT = {
    "resourceType": "Patient",
    "id": "p",
    "extension": [{"url": "urn:a", "valueString": "one"}, {"url": "urn:b", "valueString": "two"}],
    "identifier": [{"value": "a"}, {"value": "b"}, {"value": "c"}],
    "name": [{"family": "Ng", "given": ["Ann", "Bo"]}],
    "deceasedBoolean": False,
    "maritalStatus": {"text": "single"},
}
A, B, C = PATIENT["identifier"]


def operation(kind, path, value=None, **more):
    parts = [{"name": "type", "valueCode": kind}, {"name": "path", "valueString": path}]
    parts += [
        {"name": name, "valueInteger" if isinstance(each, int) else "valueString": each}
        for name, each in more.items()
    ]
    return {"name": "operation", "part": parts + ([{"name": "value", **value}] if value else [])}


def parameters(*operations):
    return {"resourceType": "Parameters", "parameter": list(operations)}


def apply(patch):
    before = copy.deepcopy(PATIENT)
    try:
        return patched(PATIENT, patch, SearchBudget())
    finally:
        assert before == PATIENT


@pytest.mark.parametrize(
    ("step", "changes"),
    [
        (
            operation("add", "Patient", {"valueDate": "1930-01-01"}, name="birthDate"),
            {"birthDate": "1930-01-01"},
        ),
        (
            operation("add", "Patient", {"valueIdentifier": A}, name="identifier"),
            {"identifier": [A, B, C, A]},
        ),
        (operation("add", "Patient", {"valueInteger": 2}, name="multipleBirth"), {"multipleBirthInteger": 2}),
        (
            operation("add", "Patient", {"part": [{"name": "gender", "valueCode": "male"}]}, name="contact"),
            {"contact": [{"gender": "male"}]},
        ),
        (
            operation("insert", "Patient.identifier", {"valueIdentifier": C}, index=1),
            {"identifier": [A, C, B, C]},
        ),
        (operation("move", "Patient.identifier", source=2, destination=0), {"identifier": [C, A, B]}),
        (operation("delete", "Patient.identifier.where(value = 'b')"), {"identifier": [A, C]}),
        (operation("delete", "Patient.birthDate"), {}),
        (operation("delete", "maritalStatus.text"), {"maritalStatus": None}),
        (
            operation("replace", "Patient.name[0].given[1]", {"valueString": "Cy"}),
            {"name": [{"family": "Ng", "given": ["Ann", "Cy"]}]},
        ),
        (
            operation("replace", "Patient.deceased", {"valueDateTime": "2020"}),
            {"deceasedBoolean": None, "deceasedDateTime": "2020"},
        ),
        (
            operation("replace", "Patient.extension('urn:b').value", {"valueCode": "2"}),
            {"extension": [PATIENT["extension"][0], {"url": "urn:b", "valueCode": "2"}]},
        ),
    ],
)
def test_a_fhirpath_patch_changes_what_it_names_and_no_more(step, changes):
    expected = {key: each for key, each in (PATIENT | changes).items() if each is not None}
    assert apply(parameters(step)) == expected


def test_a_json_patch_applies_its_operations_in_order():
    patch = [
        {"op": "test", "path": "/identifier/0/value", "value": "a"},
        {"op": "move", "from": "/identifier/0", "path": "/identifier/-"},
        {"op": "remove", "path": "/identifier/0"},
    ]
    assert apply(patch) == PATIENT | {"identifier": [C, A]}


@pytest.mark.parametrize(
    ("patch", "status", "words"),
    [
        ({"resourceType": "Patient"}, 400, "A patch is"),
        ([{"op": "test", "path": "/id", "value": "q"}], 409, "tests for"),
        ([{"op": "replace", "path": "/gender", "value": "male"}], 422, "'/gender'"),
        ([{"op": "rename", "path": "/id"}], 400, "not valid"),
        ([{"op": "replace", "path": "/id", "value": "q"}], 400, "type or id"),
        ([{"op": "test", "path": "/id", "value": "p"}] * 101, 413, "at most 100"),
        ([{"op": "copy", "from": "", "path": f"/x{each}"} for each in range(60)], 413, "too much work"),
        (parameters(operation("delete", "Patient.identifier")), 422, "matches 3"),
        (parameters(operation("replace", "Patient.gender", {"valueCode": "male"})), 422, "nothing is there"),
        (parameters(operation("add", "Patient", {"valueBoolean": True}, name="deceased")), 422, "replace it"),
        (parameters(operation("add", "Patient", {"valueString": "x"}, name="nmae")), 422, "no element"),
        (
            parameters(operation("insert", "Patient.identifier", {"valueIdentifier": A}, index=4)),
            422,
            "0 to 3",
        ),
        (parameters(operation("replace", "Patient.name")), 400, "'value'"),
        (parameters(operation("delete", "Patient.link.other.resolve()")), 400, "unknown function"),
        (parameters(operation("delete", "Patient.name.")), 400, "ends too soon"),
        (parameters(operation("delete", "Patient.where((1|2).exists()).name")), 400, "no union"),
        (
            parameters(
                operation("replace", "maritalStatus", {"valueCodeableConcept": {"coding": {"code": "x"}}}),
                operation("add", "maritalStatus", {"valueCoding": {"code": "y"}}, name="coding"),
            ),
            422,
            "left invalid",
        ),
        (parameters(operation("delete", "1 + 1")), 400, "must lead to"),
    ],
)
def test_a_patch_that_cannot_be_applied_is_refused_with_the_cause(patch, status, words):
    with pytest.raises(FhirError, match=words) as refusal:
        apply(patch)
    assert refusal.value.status == status


def test_the_operations_on_an_element_can_be_left_out():
    kept = operation("delete", "Patient.name")
    patch = parameters(
        kept, operation("delete", "identifier[0]"), operation("add", "Patient", name="identifier")
    )
    assert without_elements(patch, ["identifier"]) == parameters(kept)
    assert without_elements([{"op": "remove", "path": "/identifier/0"}], ["identifier"]) == []


ODD = st.sampled_from(
    [None, True, -1, 0, "", "-", "x", "/", "/name", "/name/0/given/-", "/id/0", [], {}, [[]]]
)


@given(
    st.lists(
        st.fixed_dictionaries(
            {"op": st.sampled_from(["add", "copy", "move", "remove", "test", 1])},
            optional={"path": ODD, "from": ODD, "value": ODD},
        ),
        max_size=3,
    )
)
def test_any_json_patch_gives_this_resource_or_a_refusal(patch):
    try:
        assert apply(patch)["id"] == "p"
    except FhirError as refusal:
        assert 400 <= refusal.status < 500


@given(
    st.sampled_from(["add", "insert", "delete", "replace", "move"]),
    st.sampled_from(
        [
            "Patient",
            "id",
            "name",
            "name.given",
            "Task.status",
            "deceased",
            "extension.value",
            "$this",
            "name.family.length",
        ]
    ),
    st.one_of(st.fixed_dictionaries({"valueString": ODD}), st.fixed_dictionaries({"part": ODD})),
    st.sampled_from(["name", "given", "contained", "value", "id"]),
)
def test_any_fhirpath_patch_gives_this_resource_or_a_refusal(kind, path, value, name):
    try:
        assert (
            apply(parameters(operation(kind, path, value, name=name, index=0, source=0, destination=1)))["id"]
            == "p"
        )
    except FhirError as refusal:
        assert 400 <= refusal.status < 500
