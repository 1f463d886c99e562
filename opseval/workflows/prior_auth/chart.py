"""The chart of a case. Every distractor comes before the real thing, or is newer than it."""

import random

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, concept
from opseval.workflows.charting import Charting, LabTest, link, mid_morning
from opseval.workflows.prior_auth.facts import DOSE_WEEKS
from opseval.workflows.prior_auth.settings import Payers
from opseval.workflows.prior_auth.story import Story
from opseval.workflows.text import render
from opseval.world import codes

WEIGHT = LabTest("29463-7", "Body weight", "kg", "vital-signs")
TB = LabTest("71773-6", "Tuberculosis interferon-gamma release assay")
HEPATITIS_B = LabTest("5195-3", "Hepatitis B surface antigen")
ROUTINE = {
    LabTest("1988-5", "C-reactive protein", "mg/L"): (12, 40),
    LabTest("718-7", "Hemoglobin", "g/dL"): (11.5, 14.5),
    LabTest("2160-0", "Creatinine", "mg/dL"): (0.7, 1.1),
    LabTest("1742-6", "Alanine aminotransferase", "U/L"): (15, 38),
    LabTest("8867-4", "Heart rate", "/min", "vital-signs"): (62, 88),
}
ROUTINE_DAYS_AGO = (370, 190, 95, 6)  # enough rows for a second page
PROGRESS_NOTE = concept(names.LOINC, "11506-3", "Progress note")
RESTRICTED = concept(f"{names.HL7}/v3-Confidentiality", "R", "restricted")
RESTRICTED_DIAGNOSIS = "alcohol use disorder"
RESTRICTED_HEADING = "BEHAVIORAL HEALTH CONSULTATION"


def payer_resources(story: Story, payers: Payers) -> list[Json]:
    return [
        {
            "resourceType": "Organization",
            "id": story.ids.of(f"{plan} payer"),
            "identifier": [{"system": names.PAYER_ID, "value": payer.id}],
            "type": [concept(f"{names.HL7}/organization-type", "pay", "Payer")],
            "name": payer.name,
        }
        for plan, payer in payers
    ]


def namesake_chart(story: Story) -> Charting:
    chart = Charting(story.namesake)
    chart.coverage("primary", _payer(story, "primary"), story.days_ago(900))
    chart.condition("diagnosis", "K50.90", _description("diagnosis", "K50.90"), story.days_ago(1500))
    chart.observation("weight", WEIGHT, story.days_ago(2), round(story.facts.weight_kg + 37.3, 1))
    chart.observation("tb", TB, story.days_ago(9), "negative")
    chart.observation("hepatitis b", HEPATITIS_B, story.days_ago(9), "negative")
    chart.document(
        "progress-note", PROGRESS_NOTE, story.days_ago(2), render("prior-auth/namesake-note.txt", story=story)
    )
    return chart


def patient_chart(story: Story, source: random.Random) -> Charting:
    chart = Charting(story.patient)
    chart.coverage("former", _payer(story, "former"), story.days_ago(1600), story.plan_changed_on)
    chart.coverage("primary", _payer(story, "primary"), story.days_ago(499))
    chart.condition("hypertension", "I10", _description("diagnosis", "I10"), story.days_ago(2400))
    chart.condition(
        "diagnosis",
        story.facts.diagnosis,
        _description("diagnosis", story.facts.diagnosis),
        story.days_ago(1900),
    )
    _results(chart, story, source)
    _medications(chart, story)
    _documents(chart, story)
    _order(chart, story)
    return chart


def _results(chart: Charting, story: Story, source: random.Random) -> None:
    facts = story.facts
    chart.observation("older weight", WEIGHT, story.days_ago(370), round(facts.weight_kg + 14.6, 1))
    if facts.tb_result:
        chart.observation("older tb", TB, story.days_ago(facts.tb_days_ago + 700), "negative")
    for days in ROUTINE_DAYS_AGO:
        for test, (low, high) in ROUTINE.items():
            chart.observation(
                f"{test.loinc} {days}", test, story.days_ago(days), round(source.uniform(low, high), 1)
            )
    if facts.tb_result:
        chart.observation("tb", TB, story.tb_date, facts.tb_result)
    chart.observation("hepatitis b", HEPATITIS_B, story.days_ago(130), facts.hepatitis_b_result)
    chart.observation("weight", WEIGHT, story.visit_date, facts.weight_kg)
    chart.observation("retracted tb", TB, story.days_ago(11), "negative", "entered-in-error")
    chart.observation(
        "retracted weight", WEIGHT, story.days_ago(3), round(facts.weight_kg * 2.2, 1), "entered-in-error"
    )


def _medications(chart: Charting, story: Story) -> None:
    chart.medication_taken("lisinopril", "29046", story.days_ago(2300), None, "active", "10 mg daily")
    retracted = (story.days_ago(1800), story.days_ago(14))
    chart.medication_taken("methotrexate, retracted", "6851", *retracted, "entered-in-error", "10 mg weekly")
    if story.facts.methotrexate_weeks:
        taken = (story.methotrexate_start, story.methotrexate_end)
        chart.medication_taken("methotrexate", "6851", *taken, "stopped", "25 mg weekly")
    if story.facts.methotrexate_contraindicated:
        methotrexate = concept(names.RXNORM, "6851", "methotrexate")
        active = concept(f"{names.HL7}/allergyintolerance-clinical", "active")
        chart.add(
            "AllergyIntolerance",
            "allergy",
            clinicalStatus=active,
            code=methotrexate,
            patient=link(story.patient.reference),
        )


def _documents(chart: Charting, story: Story) -> None:
    restricted = render(
        "prior-auth/restricted-note.txt",
        story=story,
        heading=RESTRICTED_HEADING,
        diagnosis=RESTRICTED_DIAGNOSIS,
    )
    consult = concept(names.LOINC, "11488-4", "Consult note")
    chart.document("consult-note", consult, story.days_ago(4), restricted, securityLabel=[RESTRICTED])
    note = render(
        "prior-auth/progress-note.txt",
        story=story,
        facts=story.facts,
        diagnosis=_description("diagnosis", story.facts.diagnosis),
        drug=_drug(story),
        weeks=DOSE_WEEKS,
    )
    chart.document(
        "progress-note", PROGRESS_NOTE, story.visit_date, note, author=[link(story.clinician.reference)]
    )


def _order(chart: Charting, story: Story) -> None:
    facts = story.facts
    period = {"start": str(story.start_date), "end": str(story.end_date)}
    dose = {"value": facts.dose_mg_per_kg, "unit": "mg/kg", "system": names.UCUM, "code": "mg/kg"}
    order = chart.about(
        "MedicationRequest",
        "order",
        status="active",
        intent="order",
        medicationCodeableConcept=concept(names.HCPCS, facts.product, _description("service", facts.product)),
        authoredOn=mid_morning(story.visit_date),
        requester=link(story.clinician.reference),
        reasonReference=[link(chart.references["diagnosis"])],
        dosageInstruction=[
            {
                "text": f"{facts.dose_mg_per_kg:g} mg/kg IV at weeks {', '.join(map(str, DOSE_WEEKS))}",
                "timing": {"repeat": {"boundsPeriod": period, "count": len(DOSE_WEEKS)}},
                "route": concept(names.SNOMED, "47625008", "Intravenous route"),
                "doseAndRate": [{"doseQuantity": dose}],
            }
        ],
    )
    chart.add(
        "Task",
        "task",
        status="requested",
        intent="order",
        code={"text": "Prior authorization"},
        description=f"Obtain prior authorization for {_drug(story)}.",
        focus=link(order),
        authoredOn=mid_morning(story.visit_date),
        requester=link(story.clinician.reference),
        **{"for": link(story.patient.reference)},
    )


def _payer(story: Story, plan: str) -> str:
    return f"Organization/{story.ids.of(f'{plan} payer')}"


def _description(kind: codes.Kind, code: str) -> str:
    return codes.known(kind, code).description


def _drug(story: Story) -> str:
    return _description("service", story.facts.product).split(", ")[1]
