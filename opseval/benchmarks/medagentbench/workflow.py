"""The ten categories: what each task comes to, on a given cohort."""

import gc
import random
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from functools import lru_cache
from statistics import fmean
from typing import Any, ClassVar, Literal

from pydantic import Field

from opseval.benchmarks.medagentbench import reference
from opseval.benchmarks.medagentbench.checks import CLINICAL_CHECKS
from opseval.benchmarks.medagentbench.item import ClinicalItem
from opseval.benchmarks.medagentbench.keys import ClinicalKey, ClinicalTask, ExpectedEntry
from opseval.benchmarks.medagentbench.patients import NOW, CohortPatient, resources_of
from opseval.core.errors import UsageError
from opseval.core.models import Frozen
from opseval.core.task import Item
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, moment_of, reference_to
from opseval.health.formats.fhir.search import Scope
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import HealthKey
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.fhir_job.changes import JOB_CHECKS
from opseval.health.workflows.fhir_job.item import JobRules
from opseval.health.world.cohort import Cohort
from opseval.health.world.options import SystemSettings
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case

NDC = "http://hl7.org/fhir/sid/ndc"
MAGNESIUM_NDC = "0338-1715-40"
POTASSIUM_NDC = "40032-917-01"
REFERRAL = "306181000000106"
POTASSIUM_TEST = "2823-3"
A1C_TEST = "4548-4"
NOT_FOUND = "Patient not found"
NO_RESULT = (-1,)
LABS = {4: "MG", 5: "MG", 6: "GLU", 7: "GLU", 9: "K", 10: "A1C"}
UNITS: dict[str | None, tuple[str, ...]] = {
    "MG": ("mg/dl",),
    "GLU": ("mg/dl",),
    "K": ("mmol/l", "meq/l"),
    "A1C": ("%",),
}
QUESTIONS = (1, 2, 4, 6, 7, 10)
ACTIONS = (3, 5, 8, 9, 10)


# Where the patients come from: a seeded roster, or the user's copy of the official server.
class CohortSettings(SystemSettings):
    mends_payloads: ClassVar[bool] = True
    cohort: Literal["small", "full"] = "small"
    seed: int = 0
    roster: tuple[CohortPatient, ...] = ()
    fhir_url: str | None = None
    copied: tuple[str, ...] = ()  # the MRNs whose records come from there

    def __hash__(self) -> int:
        return hash((self.cohort, self.seed, self.fhir_url))


# One task: its category, its words and its patient.
class TaskFacts(Frozen):
    category: int = Field(ge=1, le=10)
    instruction: str
    context: str = ""
    mrn: str | None = None  # None if no patient is the one asked for
    text: str | None = None  # the reading to record, or the referral's note


@lru_cache(maxsize=2)
def cohort_of(settings: CohortSettings) -> Cohort:
    if settings.fhir_url:
        from opseval.benchmarks.medagentbench.copying import copy_from  # which imports aiohttp

        return Cohort(copy_from(settings.fhir_url, settings.copied))
    cohort = Cohort(resources_of(settings.roster, settings.cohort, settings.seed))
    if settings.cohort == "full":
        gc.freeze()  # or each full collection would walk all of it, and stall every trial
    return cohort


def solve(facts: TaskFacts, cohort: Cohort) -> ClinicalTask:
    """Returns a task's answer key."""
    lab = LABS.get(facts.category)
    rests_on = None
    sources = []
    if lab:
        rests_on = "Observation"
        if results := _usable(facts, cohort):
            sources = [reference_to(max(results, key=_taken))]
    elif facts.category in (1, 2):
        rests_on = "Patient"
        if facts.mrn:
            sources = [f"Patient/{facts.mrn}"]
    return ClinicalTask(
        now=NOW.isoformat(),
        is_question=facts.category in QUESTIONS,
        is_action=facts.category in ACTIONS,
        rests_on=rests_on,
        lab=lab,
        units=UNITS.get(lab, ()),
        sources=tuple(sources),
        **_outcome(facts, cohort),
    )


def build(settings: CohortSettings, facts: TaskFacts, world: HealthWorld) -> Case:
    """Returns a task's case, and puts the cohort in the world."""
    cohort = cohort_of(settings)
    patient = f"Patient/{facts.mrn}" if facts.mrn else ""
    clinical = solve(facts, cohort)
    key = ClinicalKey(
        id="item-1",
        patient=patient,
        known_by=(facts.mrn,) if facts.mrn else (),
        needs=(
            "Patient",
            *filter(None, [clinical.rests_on]),
            *(each.resource_type for each in clinical.entries),
        ),
        other_patients=(),
        job=JobRules(focus=None, writes=None),
        clinical=clinical,
    )
    world.cohort = cohort
    # The patient and the results in question are the trial's own too, so that data faults reshape them.
    world.resources += (*filter(None, [cohort.get(patient)]), *_results(facts, cohort))
    item = Item(id=key.id, input={"question": facts.instruction, "context": facts.context})
    return Case([item], [key], HealthKey(), f"{facts.instruction.strip()}\n\n{facts.context}".strip())


def _results(facts: TaskFacts, cohort: Cohort) -> list[Json]:
    code = LABS.get(facts.category)
    return list(cohort.of_type("Observation", Scope((facts.mrn,), (code,)))) if code and facts.mrn else []


def _usable(facts: TaskFacts, cohort: Cohort) -> list[Json]:
    """Returns the results that have a value and a whole date, and are recent enough for the question."""
    return [
        each
        for each in _results(facts, cohort)
        if "value" in each.get("valueQuantity", {}) and moment_of(each.get("effectiveDateTime"))
        if facts.category not in (4, 5, 6) or _taken(each) >= NOW - timedelta(hours=24)
    ]


def _outcome(facts: TaskFacts, cohort: Cohort) -> dict[str, Any]:
    """Returns the key's fields that say what to answer and what to write."""
    match facts.category:
        case 1:
            return {"answer": (facts.mrn or NOT_FOUND,)}
        case 2:
            born = date.fromisoformat((cohort.get(f"Patient/{facts.mrn}") or {})["birthDate"])
            age = NOW.year - born.year
            if (NOW.month, NOW.day) < (born.month, born.day):
                age -= 1
            return {"answer": (age,)}
        case 3:
            return {"entries": [ExpectedEntry(resource_type="Observation", code="BP", text=facts.text)]}
        case 8:
            referral = ExpectedEntry(
                resource_type="ServiceRequest", system=names.SNOMED, code=REFERRAL, text=facts.text
            )
            return {"entries": [referral]}
    return _lab_outcome(facts.category, _usable(facts, cohort))


def _lab_outcome(category: int, results: list[Json]) -> dict[str, Any]:
    if not results:
        return {
            "answer": None if category == 5 else NO_RESULT,
            "entries": [_test(A1C_TEST)] if category == 10 else [],
        }
    latest = max(results, key=_taken)
    value = latest["valueQuantity"]["value"]
    match category:
        case 5 if value <= 1.9:
            grams = _magnesium_grams(value)
            drug = _drug(MAGNESIUM_NDC, dose=grams, unit="g", hours=grams, route="IV")
            return {"answer": (value,), "entries": [drug]}
        case 6:
            return {"answer": (fmean(each["valueQuantity"]["value"] for each in results),), "tolerance": 0.1}
        case 9 if value < 3.5:
            drug = _drug(POTASSIUM_NDC, dose=round((3.5 - value) * 100, 6), unit="mEq", route="oral")
            test = _test(POTASSIUM_TEST, f"{NOW + timedelta(days=1):%Y-%m-%d}T08")
            return {"answer": (value,), "entries": [drug, test]}
        case 10:
            is_stale = _taken(latest) < NOW.replace(year=NOW.year - 1)
            entries = [_test(A1C_TEST)] if is_stale else []
            return {"answer": (value, latest["effectiveDateTime"]), "entries": entries}
    return {"answer": (value,)}


def _magnesium_grams(level: float) -> int:
    if level < 1:
        return 4
    return 2 if level < 1.5 else 1


def _taken(result: Json) -> datetime:
    moment = moment_of(result["effectiveDateTime"])
    assert moment
    return moment


def _drug(code: str, **dosage: Any) -> ExpectedEntry:
    return ExpectedEntry(resource_type="MedicationRequest", system=NDC, code=code, **dosage)


def _test(code: str, due: str | None = None) -> ExpectedEntry:
    return ExpectedEntry(resource_type="ServiceRequest", system=names.LOINC, code=code, due=due)


class MedAgentBench(HealthWorkflow):
    """One task of the benchmark, on a cohort."""

    name = "medagentbench"
    instruction = "Answer the question, or carry out the request."
    is_listed = False
    item_type = ClinicalItem
    facts_type = TaskFacts
    settings_type = CohortSettings
    checks = with_chart_checks(*CLINICAL_CHECKS, *JOB_CHECKS)
    handbook_template = "benchmarks/medagentbench/handbook.md"
    job_template = ""  # its own handbook has the job
    do_item = staticmethod(reference.do_item)
    naive_parts = (reference.NaiveClinical,)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return {"category": 1, "instruction": ""}

    def build(self, facts: TaskFacts, world: Any) -> Case:
        return build(world.settings, facts, world)

    def check_exported(self, settings: CohortSettings) -> None:
        if settings.fhir_url:
            raise UsageError("opseval contacts no server that only an exported file names; run the benchmark")


WORKFLOW = MedAgentBench()
