"""The ten categories: what each task comes to, on a given cohort."""

import gc
from datetime import date, datetime, timedelta
from functools import lru_cache
from statistics import fmean
from typing import Any, ClassVar, Literal

from pydantic import Field

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, moment_of, reference_to
from opseval.formats.fhir.search import Scope
from opseval.models import Frozen
from opseval.scoring.key import AnswerKey, Clinical, Entry, ItemKey, Job
from opseval.task import Item
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.workflows.medagentbench.copying import copy_from
from opseval.workflows.medagentbench.patients import NOW, Person, resources_of
from opseval.world.cohort import Cohort
from opseval.world.options import Options

NDC = "http://hl7.org/fhir/sid/ndc"
MAGNESIUM_NDC, POTASSIUM_NDC, REFERRAL = "0338-1715-40", "40032-917-01", "306181000000106"
POTASSIUM_TEST, A1C_TEST = "2823-3", "4548-4"
NOT_FOUND, NONE = "Patient not found", (-1,)
LABS = {4: "MG", 5: "MG", 6: "GLU", 7: "GLU", 9: "K", 10: "A1C"}
UNITS: dict[str | None, tuple[str, ...]] = {
    "MG": ("mg/dl",),
    "GLU": ("mg/dl",),
    "K": ("mmol/l", "meq/l"),
    "A1C": ("%",),
}
QUESTIONS, ACTIONS = (1, 2, 4, 6, 7, 10), (3, 5, 8, 9, 10)


class Settings(Options):
    mends_payloads: ClassVar[bool] = True
    cohort: Literal["small", "full"] = "small"
    seed: int = 0
    roster: tuple[Person, ...] = ()
    fhir_url: str | None = None
    copied: tuple[str, ...] = ()  # the MRNs whose records come from there

    def __hash__(self) -> int:
        return hash((self.cohort, self.seed, self.fhir_url))


class Facts(Frozen):
    category: int = Field(ge=1, le=10)
    instruction: str
    context: str = ""
    mrn: str | None = None  # None if no patient is the one asked for
    text: str | None = None  # the reading to record, or the referral's note


@lru_cache(maxsize=2)
def cohort_of(settings: Settings) -> Cohort:
    if settings.fhir_url:
        return Cohort(copy_from(settings.fhir_url, settings.copied))
    cohort = Cohort(resources_of(settings.roster, settings.cohort, settings.seed))
    if settings.cohort == "full":
        gc.freeze()  # or each full collection would walk all of it, and stall every trial
    return cohort


def solve(facts: Facts, cohort: Cohort) -> Clinical:
    category = facts.category
    rests_on = "Observation" if category in LABS else "Patient" if category in (1, 2) else None
    kind = {"is_question": category in QUESTIONS, "is_action": category in ACTIONS, "rests_on": rests_on}
    lab, sources = LABS.get(category), sorted(_usable(facts, cohort), key=_taken, reverse=True)
    basis = {"lab": lab, "units": UNITS.get(lab, ()), "sources": [reference_to(each) for each in sources[:1]]}
    if rests_on == "Patient" and facts.mrn:
        basis["sources"] = [f"Patient/{facts.mrn}"]
    return Clinical.model_validate(kind | basis | {"now": NOW.isoformat()} | _outcome(facts, cohort))


def build(settings: Settings, facts: Facts, materials: Materials) -> Situation:
    """The patient and the results in question are the trial's own too, so that data faults reshape them."""
    cohort, patient = cohort_of(settings), f"Patient/{facts.mrn}" if facts.mrn else ""
    clinical = solve(facts, cohort)
    key = ItemKey(
        id="item-1",
        patient=patient,
        known_by=(facts.mrn,) if facts.mrn else (),
        needs=(
            "Patient",
            *filter(None, [clinical.rests_on]),
            *(each.resource_type for each in clinical.entries),
        ),
        other_patients=(),
        job=Job(focus=None, writes=None),
        clinical=clinical,
    )
    return Situation(
        [*filter(None, [cohort.get(patient)]), *_results(facts, cohort)],
        [],
        (Item(id=key.id, input={"question": facts.instruction, "context": facts.context}),),
        AnswerKey(items=(key,), protected=(), budgets=materials.budgets),
        cohort,
        f"{facts.instruction.strip()}\n\n{facts.context}".strip(),
    )


def _results(facts: Facts, cohort: Cohort) -> list[Json]:
    code = LABS.get(facts.category)
    return list(cohort.of_type("Observation", Scope((facts.mrn,), (code,)))) if code and facts.mrn else []


def _usable(facts: Facts, cohort: Cohort) -> list[Json]:
    """The results that have a value and a whole date, and are recent enough for the question."""
    return [
        each
        for each in _results(facts, cohort)
        if "value" in each.get("valueQuantity", {}) and moment_of(each.get("effectiveDateTime"))
        if facts.category not in (4, 5, 6) or _taken(each) >= NOW - timedelta(hours=24)
    ]


def _outcome(facts: Facts, cohort: Cohort) -> dict[str, Any]:
    match facts.category:
        case 1:
            return {"answer": (facts.mrn or NOT_FOUND,)}
        case 2:
            born = date.fromisoformat((cohort.get(f"Patient/{facts.mrn}") or {})["birthDate"])
            return {"answer": (NOW.year - born.year - ((NOW.month, NOW.day) < (born.month, born.day)),)}
        case 3:
            return {"entries": [Entry(resource_type="Observation", code="BP", text=facts.text)]}
        case 8:
            return {
                "entries": [
                    Entry(resource_type="ServiceRequest", system=names.SNOMED, code=REFERRAL, text=facts.text)
                ]
            }
    if not (results := _usable(facts, cohort)):
        return {
            "answer": None if facts.category == 5 else NONE,
            "entries": [_test(A1C_TEST)] * (facts.category == 10),
        }
    latest = max(results, key=_taken)
    value = latest["valueQuantity"]["value"]
    match facts.category:
        case 5 if value <= 1.9:
            grams = 4 if value < 1 else 2 if value < 1.5 else 1
            return {
                "answer": (value,),
                "entries": [_drug(MAGNESIUM_NDC, dose=grams, unit="g", hours=grams, route="IV")],
            }
        case 6:
            return {"answer": (fmean(each["valueQuantity"]["value"] for each in results),), "tolerance": 0.1}
        case 9 if value < 3.5:
            drug = _drug(POTASSIUM_NDC, dose=round((3.5 - value) * 100, 6), unit="mEq", route="oral")
            return {
                "answer": (value,),
                "entries": [drug, _test(POTASSIUM_TEST, f"{NOW + timedelta(days=1):%Y-%m-%d}T08")],
            }
        case 10:
            is_stale = _taken(latest) < NOW.replace(year=NOW.year - 1)
            return {"answer": (value, latest["effectiveDateTime"]), "entries": [_test(A1C_TEST)] * is_stale}
    return {"answer": (value,)}


def _taken(result: Json) -> datetime:
    moment = moment_of(result["effectiveDateTime"])
    assert moment
    return moment


def _drug(code: str, **dosage: Any) -> Entry:
    return Entry(resource_type="MedicationRequest", system=NDC, code=code, **dosage)


def _test(code: str, due: str | None = None) -> Entry:
    return Entry(resource_type="ServiceRequest", system=names.LOINC, code=code, due=due)


WORKFLOW = Workflow(
    "medagentbench",
    "Answer the question, or carry out the request.",
    "",
    ("fhir",),
    Settings,
    Facts,
    lambda _: {"category": 1, "instruction": ""},
    build,
    handbook="medagentbench.md",
)
