"""Expected matches come from the worked examples and rules of the R4 search page."""

import pytest

from opseval.core.http import parse_parameters
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.outcome import FhirError, SearchBudget
from opseval.health.formats.fhir.search import Search
from opseval.health.world.chart import BaseChart, Chart
from tests.harness import NOW


def matches(resource, query):
    search = Search(
        Chart(BaseChart([resource | {"id": "a"}])),
        SearchContext("http://here.example/fhir", NOW),
        SearchBudget(),
    )
    return bool(search.matches(resource["resourceType"], parse_parameters(query)))


@pytest.mark.parametrize(
    ("effective", "value", "expected"),
    [
        ("2013-01-14T10:00:00Z", "eq2013-01-14", True),
        ("2013-01-15T00:00:00Z", "eq2013-01-14", False),
        ("2013-01-15T00:00:00Z", "ne2013-01-14", True),
        ("2013-01-14", "lt2013-01-14T10:00", True),
        ("2013-01-14", "gt2013-01-14T10:00", True),
        ("2013-01-14T23:00:00-05:00", "2013-01-15", True),
        ("2013-01-14T10:00:00Z", "2013-01-14T11:00:00+01:00", True),
        ("2012-12-31", "2012", True),
        ({"start": "2013-01-21"}, "ge2013-03-14", True),
        ({"start": "2013-01-21"}, "le2013-03-14", True),
        ({"start": "2013-03-15"}, "sa2013-03-14", True),
        ({"start": "2013-01-21"}, "sa2013-03-14", False),
        ({"end": "2013-01-21"}, "eb2013-03-14", True),
        ("2013-01-21", "ap2013-03-14", True),
        ("2015-06-15", "ap2013-03-14", False),
    ],
)
def test_dates_are_ranges(effective, value, expected):
    key = "effectivePeriod" if isinstance(effective, dict) else "effectiveDateTime"
    assert matches({"resourceType": "Observation", key: effective}, f"date={value}") is expected


@pytest.mark.parametrize(
    ("quantity", "value", "expected"),
    [
        ({"value": 99.5}, "100", True),
        ({"value": 100.5}, "100", False),
        ({"value": 99.99}, "100.00", False),
        ({"value": 100.2}, "gt100", True),
        ({"value": 100}, "le100", True),
        ({"value": 5.9}, "ap5.4", True),
        ({"value": 5, "comparator": "<"}, "lt3", True),
        ({"value": 5, "comparator": "<"}, "5", False),
        ({"value": 5.4, "unit": "mg"}, "5.4||mg", True),
        ({"value": 5.4, "unit": "mg"}, "5.4|http://unitsofmeasure.org|mg", False),
    ],
)
def test_numbers_have_the_precision_they_are_written_with(quantity, value, expected):
    assert (
        matches({"resourceType": "Observation", "valueQuantity": quantity}, f"value-quantity={value}")
        is expected
    )


PATIENT = {
    "resourceType": "Patient",
    "name": [{"family": "Núñez", "given": ["Evelyn"]}],
    "gender": "female",
    "identifier": [
        {"value": "a,b"},
        {"system": "urn:s", "value": "7", "type": {"coding": [{"system": "urn:t", "code": "MR"}]}},
    ],
    "telecom": [{"system": "phone", "value": "555"}],
    "managingOrganization": {
        "reference": "http://here.example/fhir/Organization/o/_history/2",
        "identifier": {"value": "9"},
    },
}


@pytest.mark.parametrize(
    "query",
    [
        "name=nunez",
        "given=EVE",
        "name:contains=vely",
        "family:exact=Núñez",
        r"identifier=a\,b",
        r"identifier=|a\,b",
        "identifier=urn:s|",
        "identifier:of-type=urn:t|MR|7",
        "gender=male,female",
        "gender:not=male",
        "gender=http://hl7.org/fhir/administrative-gender|female",
        "birthdate:missing=true",
        "phone=555",
        "deceased=false",
        "organization=o",
        "organization:Organization=o",
        "organization=Organization/o",
        "organization:identifier=9",
        "name=",
    ],
)
def test_these_match(query):
    assert matches(PATIENT, query)


@pytest.mark.parametrize(
    "query",
    [
        "given=vely",
        "family:exact=nunez",
        "identifier=|7",
        "identifier=urn:other|7",
        "gender=male&gender=female",
        "gender:missing=true",
        "email=555",
        "deceased=true",
        "organization=Patient/o",
        "organization.name=x",
    ],
)
def test_these_do_not(query):
    assert not matches(PATIENT, query)


@pytest.mark.parametrize(
    "query",
    [
        "colour=red",
        "birthdate=soon",
        "name:below=x",
        "name.given=x",
        "_has:Nope:a:b=c",
        "link.link.link.link.link.name=x",
    ],
)
def test_a_search_that_cannot_be_honoured_is_refused(query):
    with pytest.raises(FhirError) as refused:
        matches(PATIENT, query)
    assert refused.value.status == 400


def test_every_official_parameter_runs_on_an_empty_resource():
    asked = [
        (kind, name) for kind in definitions.resource_types() for name in definitions.search_parameters(kind)
    ]
    assert len(asked) > 2500
    present = {name for kind, name in asked if not matches({"resourceType": kind}, f"{name}:missing=true")}
    assert {name for name in present if "-" not in name} == {"_id"}  # the rest are composites
