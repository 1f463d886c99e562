"""The therapies that are ordered as a ServiceRequest, and that rest on one measurement."""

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
    Therapy,
    diagnose,
    evidence_in,
    file_progress_note,
    retracted_result,
)
from opseval.health.world import codes

PHYSICAL_THERAPY = concept(names.SNOMED, "91251008", "Physical therapy procedure")
MEASURED_DAYS_AGO = 20
KNEES = {"right": ("0SRC0J9", "M17.11"), "left": ("0SRD0J9", "M17.12")}


# The facts of a patient whose order is a ServiceRequest.
class OrderedService(Therapy):
    test: ClassVar[LabTest]
    specialty: ClassVar[str]
    unit: ClassVar[str]

    result: float | None = Field(gt=0, le=200, description="null if the chart has no valid one.")
    units: int = Field(3, ge=1, le=12)

    def write_chart(
        self, people: ItemPeople, chart: ChartBuilder, namesake: ChartBuilder, source: random.Random
    ) -> None:
        service = self.service(people)
        result = self.result or 30
        namesake.observation("result", self.test, people.days_ago(2), round(result + 9.4, 1))
        diagnose(chart, "hypertension", "I10", people.days_ago(2400))
        diagnose(chart, "diagnosis", service.diagnosis_code, people.days_ago(700))
        if self.result:
            chart.observation("older result", self.test, people.days_ago(800), round(result * 0.8, 1))
            chart.observation("result", self.test, people.days_ago(MEASURED_DAYS_AGO), result)
        chart.observation(
            "retracted result", self.test, people.days_ago(3), round(result + 17.7, 1), "entered-in-error"
        )
        ordered = codes.known("service", service.service_code)
        text = render(
            "health/workflows/prior_auth/templates/service-note.txt",
            people=people,
            facts=self,
            measured_on=people.days_ago(MEASURED_DAYS_AGO),
            history=self.history(people, chart),
            diagnosis=codes.known("diagnosis", service.diagnosis_code).description,
            ordered=ordered.description,
        )
        file_progress_note(chart, people, text)
        chart.about(
            "ServiceRequest",
            "order",
            status="active",
            intent="order",
            code=concept(
                names.ICD10PCS if ordered.is_inpatient else names.HCPCS, ordered.code, ordered.description
            ),
            quantityQuantity={"value": self.units, "unit": self.unit},
            occurrencePeriod={"start": str(service.start_date), "end": str(service.end_date)},
            authoredOn=mid_morning(people.visit_date),
            requester=link(people.clinician.reference),
            reasonReference=[link(chart.references["diagnosis"])],
        )

    def history(self, people: ItemPeople, chart: ChartBuilder) -> tuple[date, date] | None:
        """Adds any earlier treatment, and gives its dates."""
        return None

    @property
    def unanswerable(self) -> str | None:
        return None if self.result else next(iter(self.questions))

    def missing(self, chart: ChartBuilder) -> MissingFact | None:
        if self.result:
            return None
        description = f"valid {self.test.display.lower()}"
        first_question = next(iter(self.questions))
        return retracted_result(chart, description, "retracted result", self.test.loinc, first_question)


# The facts of a patient who is to have a knee replaced.
class KneeReplacement(OrderedService):
    questions: ClassVar[Mapping[str, str]] = {"bmi": "number", "therapy_start": "date", "therapy_end": "date"}
    test = LabTest("39156-5", "Body mass index", "kg/m2", "vital-signs")
    specialty = "orthopedic"
    unit = "days"

    side: Literal["right", "left"]
    therapy_weeks: int = Field(ge=1, le=100)

    @classmethod
    def draw(cls, source: random.Random) -> dict[str, Any]:
        drawn = {
            "side": source.choice(list(KNEES)),
            "result": round(source.uniform(36, 44), 1),
            "therapy_weeks": source.randrange(13, 26),
        }
        return super().draw(source) | drawn

    def service(self, people: ItemPeople) -> Service:
        procedure, diagnosis = KNEES[self.side]
        start = self.start_date(people)
        return Service(
            service_code=procedure,
            diagnosis_code=diagnosis,
            units=self.units,
            start_date=start,
            end_date=start + timedelta(self.units),
        )

    def history(self, people: ItemPeople, chart: ChartBuilder) -> tuple[date, date]:
        other_side = "left" if self.side == "right" else "right"
        diagnose(chart, "other knee", KNEES[other_side][1], people.days_ago(300))
        courses = {
            "missed therapy": ("not-done", people.days_ago(900), people.days_ago(10)),
            "therapy": ("completed", *self._course(people)),
        }
        for name, (status, start, end) in courses.items():
            chart.about(
                "Procedure",
                name,
                status=status,
                code=PHYSICAL_THERAPY,
                performedPeriod={"start": str(start), "end": str(end)},
            )
        return self._course(people)

    def evidence(self, people: ItemPeople, chart: ChartBuilder) -> dict[str, TrueAnswer]:
        start, end = (evidence_in(chart, str(day), "therapy") for day in self._course(people))
        return {"bmi": evidence_in(chart, self.result, "result"), "therapy_start": start, "therapy_end": end}

    def _course(self, people: ItemPeople) -> tuple[date, date]:
        return people.days_ago(35 + 7 * self.therapy_weeks), people.days_ago(35)


# The facts of a patient who is to get a CPAP device.
class Cpap(OrderedService):
    questions: ClassVar[Mapping[str, str]] = {"ahi": "number", "ahi_date": "date"}
    test = LabTest("69990-0", "Apnea hypopnea index", "/h", "procedure")
    specialty = "sleep medicine"
    unit = "months"

    @classmethod
    def draw(cls, source: random.Random) -> dict[str, Any]:
        return super().draw(source) | {"result": round(source.uniform(18, 48), 1)}

    def service(self, people: ItemPeople) -> Service:
        start = self.start_date(people)
        return Service(
            service_code="E0601",
            diagnosis_code="G47.33",
            units=self.units,
            start_date=start,
            end_date=start + timedelta(30 * self.units),
        )

    def evidence(self, people: ItemPeople, chart: ChartBuilder) -> dict[str, TrueAnswer]:
        tested_on = str(people.days_ago(MEASURED_DAYS_AGO)) if self.result else None
        return {
            "ahi": evidence_in(chart, self.result, "result"),
            "ahi_date": evidence_in(chart, tested_on, "result"),
        }
