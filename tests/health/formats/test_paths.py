import pytest

from opseval.health.formats.fhir import paths
from tests.harness import NOW

PATIENT = {"resourceType": "Patient", "id": "p", "birthDate": "1960-05-01"}
PRESSURE = {
    "resourceType": "Observation",
    "id": "o",
    "subject": {"reference": "Patient/p"},
    "effectiveDateTime": "2026-02-01T10:00:00+01:00",
    "valueQuantity": {"value": 151.3, "unit": "mm[Hg]"},
}
DOSES = [{"value": 5, "code": each, "system": "urn:units"} for each in ("mg", "mL")]
VARIABLES = {"doses": DOSES, "chart": [PATIENT, PRESSURE], "nothing": None, "report": {"answer": 151.3}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("%chart.ofType(Observation).id", ["o"]),
        ("%chart.where($this is Patient).id", ["p"]),
        ("%chart.ofType(Resource).count()", [2]),
        ("%chart.exclude(%chart.ofType(Patient)).id", ["o"]),
        ("Observation.id", ["o"]),
        ("$this is Observation", [True]),
        ("%context.id", ["o"]),
        ("value.value > 140", [True]),
        ("value.value = 151.3", [True]),
        ("%chart.ofType(Observation).value.ofType(Quantity).value = %report.answer", [True]),
        ("subject.resolve() is Patient", [True]),
        ("subject.reference.resolve().birthDate < today() - 65 years", [True]),
        ("effective > now() - 30 days", [True]),
        ("effective > now() - 28 days", [False]),
        ("value > 140 'mm[Hg]' and value <= 151.3 'mm[Hg]' and value != 151 'mm[Hg]'", [True]),
        ("value = 151.3 'mm[Hg]'", [True]),
        ("value > 140 'kg'", []),
        ("id = 140 'kg'", []),
        ("1 'kg' = 1000 'g' and 154 '[lb_av]' < 70 'kg' and 37 'Cel' = 98.6 '[degF]'", [True]),
        ("1 'g/L' = 100 'mg/dL' and 2 weeks = 14 'd'", [True]),
        ("'Wm/DqyBzYWlk'.decode('base64')", ["Zoë said"]),
        ("id.encode('base64').decode('base64') = id.encode('hex').decode('hex')", [True]),
        ("id.encode('base64')", ["bw=="]),
        ("id.decode('base64')", []),
        ("1.5 'ms' = 1.5 'm'", []),
        ("%doses.first() != %doses.last()", [True]),
        ("%nothing.exists()", [False]),
    ],
)
def test_expressions_mean_what_the_specification_says(expression, expected):
    paths.lint(expression, [*VARIABLES, "context"])
    root, variables = paths.exact([PRESSURE, VARIABLES])
    assert paths.evaluate(expression, root, variables, {"Patient/p": PATIENT}.get, NOW) == expected
