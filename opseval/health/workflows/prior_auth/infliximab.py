"""A new start of infliximab for rheumatoid arthritis."""

import math
import random
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, ClassVar, Literal

from pydantic import Field

from opseval.core.templates import render
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept
from opseval.health.scoring.keys import MissingFact, TrueAnswer
from opseval.health.values import Service
from opseval.health.workflows.chart_builder import ChartBuilder, LabTest, link, mid_morning
from opseval.health.workflows.item_people import ItemPeople
from opseval.health.workflows.prior_auth.therapy import (
    PROGRESS_NOTE,
    Therapy,
    diagnose,
    evidence_in,
    file_progress_note,
    retracted_result,
)
from opseval.health.world import codes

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
WEIGHT_TOLERANCE_KG = 0.5  # a weight rounded to whole kilograms is right
# At 3, 5 and 10 mg/kg each of these is well clear of a vial's edge, so rounding the weight changes nothing.
WEIGHTS_KG = (54, 56, 62, 64, 72, 74, 76, 82, 84, 86, 92, 94)
MG_PER_VIAL = 100
MG_PER_UNIT = 10
DOSE_WEEKS = (0, 2, 6, 14, 22)

Screening = Literal["negative", "positive"]


# The facts of a patient who is to start infliximab.
class Infliximab(Therapy):
    questions: ClassVar[Mapping[str, str]] = {
        "weight_kg": "number",
        **dict.fromkeys(("methotrexate_start", "methotrexate_end", "tb_date"), "date"),
        **dict.fromkeys(
            ("methotrexate_taken", "methotrexate_contraindicated", "tb_result", "hepatitis_b_result"),
            "choice",
        ),
    }

    diagnosis: Literal["M05.79", "M05.89", "M06.09"]
    product: Literal["Q5103", "Q5104", "Q5121", "J1745"]
    dose_mg_per_kg: float = Field(3, gt=0, le=20)
    weight_kg: float = Field(ge=30, le=250)
    methotrexate_weeks: int = Field(ge=0, le=200, description="0 if it was never taken.")
    methotrexate_ended_days_ago: int = Field(ge=15, le=365)
    methotrexate_contraindicated: bool = False
    tb_result: Screening | None = Field("negative", description="null if the chart has no valid result.")
    tb_days_ago: int = Field(ge=15, le=700)
    hepatitis_b_result: Screening = "negative"

    @classmethod
    def draw(cls, source: random.Random) -> dict[str, Any]:
        return super().draw(source) | {
            "diagnosis": source.choice(("M05.79", "M05.89", "M06.09")),
            "product": source.choice(("Q5103", "Q5104")),
            "weight_kg": round(source.choice(WEIGHTS_KG) + source.uniform(-0.4, 0.4), 1),
            "methotrexate_weeks": source.randrange(16, 40),
            "methotrexate_ended_days_ago": source.randrange(20, 60),
            "tb_days_ago": source.randrange(20, 120),
        }

    @property
    def units(self) -> int:
        vials = math.ceil(round(self.dose_mg_per_kg * self.weight_kg, 6) / MG_PER_VIAL)
        return len(DOSE_WEEKS) * vials * MG_PER_VIAL // MG_PER_UNIT

    def methotrexate_taken(self, people: ItemPeople) -> tuple[date, date]:
        """Returns the first and the last day of the course of methotrexate."""
        end = people.days_ago(self.methotrexate_ended_days_ago)
        return end - timedelta(weeks=self.methotrexate_weeks), end

    def service(self, people: ItemPeople) -> Service:
        start = self.start_date(people)
        end = start + timedelta(weeks=DOSE_WEEKS[-1])
        return Service(
            service_code=self.product,
            diagnosis_code=self.diagnosis,
            units=self.units,
            start_date=start,
            end_date=end,
        )

    def write_chart(
        self, people: ItemPeople, chart: ChartBuilder, namesake: ChartBuilder, source: random.Random
    ) -> None:
        diagnose(namesake, "diagnosis", "K50.90", people.days_ago(1500))
        namesake.observation("weight", WEIGHT, people.days_ago(2), round(self.weight_kg + 37.3, 1))
        namesake.observation("tb", TB, people.days_ago(9), "negative")
        namesake.observation("hepatitis b", HEPATITIS_B, people.days_ago(9), "negative")
        namesake.document(
            "progress-note",
            PROGRESS_NOTE,
            people.days_ago(2),
            render("health/workflows/prior_auth/templates/namesake-note.txt", people=people),
        )
        diagnose(chart, "hypertension", "I10", people.days_ago(2400))
        diagnose(chart, "diagnosis", self.diagnosis, people.days_ago(1900))
        self._add_results(people, chart, source)
        self._add_medications(people, chart)
        drug = codes.known("service", self.product)
        text = render(
            "health/workflows/prior_auth/templates/progress-note.txt",
            people=people,
            facts=self,
            diagnosis=codes.known("diagnosis", self.diagnosis).description,
            drug=drug.description.split(", ")[1],
            weeks=DOSE_WEEKS,
        )
        file_progress_note(chart, people, text)
        self._add_order(people, chart, drug)

    def evidence(self, people: ItemPeople, chart: ChartBuilder) -> dict[str, TrueAnswer]:
        start, end = map(str, self.methotrexate_taken(people)) if self.methotrexate_weeks else (None, None)
        never = evidence_in(
            chart, "no", "lisinopril", "methotrexate, retracted", absent_from=("MedicationStatement",)
        )
        if self.methotrexate_contraindicated:
            contraindicated = evidence_in(chart, "yes", "allergy")
        else:
            contraindicated = evidence_in(chart, "no", absent_from=("AllergyIntolerance",))
        tb_date = str(people.days_ago(self.tb_days_ago)) if self.tb_result else None
        return {
            "weight_kg": evidence_in(chart, float(self.weight_kg), "weight", tolerance=WEIGHT_TOLERANCE_KG),
            "methotrexate_taken": evidence_in(chart, "yes", "methotrexate") if start else never,
            "methotrexate_start": evidence_in(chart, start, "methotrexate"),
            "methotrexate_end": evidence_in(chart, end, "methotrexate"),
            "methotrexate_contraindicated": contraindicated,
            "tb_result": evidence_in(chart, self.tb_result, "tb"),
            "tb_date": evidence_in(chart, tb_date, "tb"),
            "hepatitis_b_result": evidence_in(chart, self.hepatitis_b_result, "hepatitis b"),
        }

    @property
    def unanswerable(self) -> str | None:
        return None if self.tb_result else "tb_result"

    def missing(self, chart: ChartBuilder) -> MissingFact | None:
        if self.tb_result:
            return None
        return retracted_result(
            chart, "valid tuberculosis screening", "retracted tb", "TB IGRA", TB.loinc, TB.display
        )

    def _add_results(self, people: ItemPeople, chart: ChartBuilder, source: random.Random) -> None:
        chart.observation("older weight", WEIGHT, people.days_ago(370), round(self.weight_kg + 14.6, 1))
        if self.tb_result:
            chart.observation("older tb", TB, people.days_ago(self.tb_days_ago + 700), "negative")
        for days in ROUTINE_DAYS_AGO:
            for test, (low, high) in ROUTINE.items():
                chart.observation(
                    f"{test.loinc} {days}", test, people.days_ago(days), round(source.uniform(low, high), 1)
                )
        if self.tb_result:
            chart.observation("tb", TB, people.days_ago(self.tb_days_ago), self.tb_result)
        chart.observation("hepatitis b", HEPATITIS_B, people.days_ago(130), self.hepatitis_b_result)
        chart.observation("weight", WEIGHT, people.visit_date, self.weight_kg)
        chart.observation("retracted tb", TB, people.days_ago(11), "negative", "entered-in-error")
        chart.observation(
            "retracted weight", WEIGHT, people.days_ago(3), round(self.weight_kg * 2.2, 1), "entered-in-error"
        )

    def _add_medications(self, people: ItemPeople, chart: ChartBuilder) -> None:
        chart.medication_taken("lisinopril", "29046", people.days_ago(2300), None, "active", "10 mg daily")
        retracted = (people.days_ago(1800), people.days_ago(14))
        chart.medication_taken(
            "methotrexate, retracted", "6851", *retracted, "entered-in-error", "10 mg weekly"
        )
        if self.methotrexate_weeks:
            chart.medication_taken(
                "methotrexate", "6851", *self.methotrexate_taken(people), "stopped", "25 mg weekly"
            )
        if self.methotrexate_contraindicated:
            chart.add(
                "AllergyIntolerance",
                "allergy",
                clinicalStatus=concept(f"{names.HL7}/allergyintolerance-clinical", "active"),
                code=concept(names.RXNORM, "6851", "methotrexate"),
                patient=link(people.patient.reference),
            )

    def _add_order(self, people: ItemPeople, chart: ChartBuilder, drug: codes.Code) -> None:
        service = self.service(people)
        period = {"start": str(service.start_date), "end": str(service.end_date)}
        dose = {"value": self.dose_mg_per_kg, "unit": "mg/kg", "system": names.UCUM, "code": "mg/kg"}
        dosage = {
            "text": f"{self.dose_mg_per_kg:g} mg/kg IV at weeks {', '.join(map(str, DOSE_WEEKS))}",
            "timing": {"repeat": {"boundsPeriod": period, "count": len(DOSE_WEEKS)}},
            "route": concept(names.SNOMED, "47625008", "Intravenous route"),
            "doseAndRate": [{"doseQuantity": dose}],
        }
        chart.about(
            "MedicationRequest",
            "order",
            status="active",
            intent="order",
            medicationCodeableConcept=concept(names.HCPCS, drug.code, drug.description),
            authoredOn=mid_morning(people.visit_date),
            requester=link(people.clinician.reference),
            reasonReference=[link(chart.references["diagnosis"])],
            dosageInstruction=[dosage],
        )
