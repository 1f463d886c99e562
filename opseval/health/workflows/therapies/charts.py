"""Writes a therapy's charts, and says which of their resources hold each answer."""

import random

from opseval.core.templates import render
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept
from opseval.health.scoring.keys import MissingFact, TrueAnswer
from opseval.health.workflows.chart_builder import ChartBuilder, LabTest, link, mid_morning
from opseval.health.workflows.item_people import ItemPeople
from opseval.health.workflows.therapies.evidence import Evidence, Facts
from opseval.health.workflows.therapies.therapy import Therapy

PROGRESS_NOTE = concept(names.LOINC, "11506-3", "Progress note")
ROUTINE = {
    LabTest("1988-5", "C-reactive protein", "mg/L"): (12, 40),
    LabTest("718-7", "Hemoglobin", "g/dL"): (11.5, 14.5),
    LabTest("2160-0", "Creatinine", "mg/dL"): (0.7, 1.1),
    LabTest("1742-6", "Alanine aminotransferase", "U/L"): (15, 38),
    LabTest("8867-4", "Heart rate", "/min", "vital-signs"): (62, 88),
}
ROUTINE_DAYS_AGO = (370, 190, 95, 6)  # enough rows for a second page
HYPERTENSION = "I10"
CROHNS_DISEASE = "K50.90"
LISINOPRIL = "29046"


class TherapyChart:
    """One patient's chart, beside their namesake's. A distractor comes first in a search, or is newer."""

    def __init__(self, therapy: Therapy, facts: Facts, people: ItemPeople, chart: ChartBuilder) -> None:
        self._therapy = therapy
        self._facts = facts
        self._people = people
        self._chart = chart
        self._evidence_codes = {each.code for each in therapy.evidence}  # which nothing else may have
        self.service = therapy.service(facts, people.today)

    def write(self, namesake: ChartBuilder, source: random.Random) -> None:
        """Adds the diagnoses, the evidence, a `progress-note` and the `order`."""
        today = self._people.today
        self._add_diagnoses(namesake)
        for each in self._therapy.evidence:
            each.add_earlier(self._chart, namesake, self._facts, today)
        self._add_routine(source)
        for each in self._therapy.evidence:
            each.add(self._chart, self._facts, today)
        self._add_notes(namesake)
        self._chart.about(
            self._therapy.order.resource,
            "order",
            status="active",
            intent="order",
            authoredOn=mid_morning(self._people.visit_date),
            requester=link(self._people.clinician.reference),
            reasonReference=[link(self._chart.references["the diagnosis"])],
            **self._therapy.order.elements(self._facts, today),
        )

    def true_answers(self) -> dict[str, TrueAnswer]:
        """Returns the true answer to each question that the therapy offers."""
        answers = {}
        for evidence in self._therapy.evidence:
            for question, value in evidence.answers(self._facts, self._people.today).items():
                is_absent = value == "no" and evidence.id not in self._chart.references
                sources = [evidence.id]
                if is_absent and evidence.resource == "MedicationStatement":
                    sources += ("the other drug", f"retracted {evidence.id}")  # the rest of the history
                answers[question] = TrueAnswer(
                    value=value,
                    tolerance=evidence.allowed_error if isinstance(value, float) else 0,
                    sources=self._references(*sources, "progress-note"),
                    absent_from=(evidence.resource,) if is_absent else (),
                )
        return answers

    def lack_of(self, evidence: Evidence) -> MissingFact:
        """Returns the missing fact that the chart has no valid resource for this evidence."""
        return MissingFact(
            description=f"valid {evidence.short_name}",
            other_names=(*evidence.also_called[1:], evidence.id, evidence.code, evidence.name),
            resource_types=(evidence.resource,),
            resources=self._references(f"retracted {evidence.id}", "progress-note"),
        )

    def _references(self, *resources: str) -> tuple[str, ...]:
        return tuple(self._chart.references[each] for each in resources if each in self._chart.references)

    def _add_diagnoses(self, namesake: ChartBuilder) -> None:
        own = self.service.diagnosis_code
        self._diagnose(namesake, "the diagnosis", CROHNS_DISEASE, 1500)
        if HYPERTENSION not in (own, *self._evidence_codes):
            self._diagnose(self._chart, "another diagnosis", HYPERTENSION, 2400)
        self._diagnose(self._chart, "the diagnosis", own, 700)
        # As a patient with one knee to replace has arthritis in the other.
        paired = (each.diagnosis for each in self._therapy.order.codes.values() if each.diagnosis)
        for code in dict.fromkeys(each for each in paired if each != own):
            self._diagnose(self._chart, f"diagnosis {code}", code, 300)

    def _diagnose(self, chart: ChartBuilder, name: str, code: str, days_ago: int) -> None:
        description = self._therapy.codes.known("diagnosis", code).description
        chart.condition(name, concept(names.ICD10CM, code, description), self._people.days_ago(days_ago))

    def _add_routine(self, source: random.Random) -> None:
        """Adds results and a drug that have no bearing on the order."""
        tests = {test: each for test, each in ROUTINE.items() if test.code not in self._evidence_codes}
        for days in ROUTINE_DAYS_AGO if self._therapy.routine_results else ():
            for test, (low, high) in tests.items():
                value = round(source.uniform(low, high), 1)
                self._chart.observation(f"{test.code} {days}", test, self._people.days_ago(days), value)
        has_history = any(each.resource == "MedicationStatement" for each in self._therapy.evidence)
        if has_history and LISINOPRIL not in self._evidence_codes:
            drug = concept(names.RXNORM, LISINOPRIL, "lisinopril")
            period = {"start": str(self._people.days_ago(2300))}
            self._chart.medication_taken("the other drug", drug, period, "active", "10 mg daily")

    def _add_notes(self, namesake: ChartBuilder) -> None:
        people = self._people
        therapy = self._therapy
        ordered = therapy.codes.known("service", self.service.service_code).description
        text = render("health/workflows/therapies/namesake-note.txt", people=people, ordered=ordered)
        namesake.document("progress-note", PROGRESS_NOTE, people.days_ago(2), text)
        text = render(
            "health/workflows/therapies/progress-note.txt",
            people=people,
            specialty=therapy.specialty,
            diagnosis=therapy.codes.known("diagnosis", self.service.diagnosis_code).description,
            sentences=[each.sentence(self._facts, people.today) for each in therapy.evidence],
            ordered=ordered,
            amount=therapy.order.in_words(self._facts),
        )
        author = [link(people.clinician.reference)]
        self._chart.document("progress-note", PROGRESS_NOTE, people.visit_date, text, author=author)
