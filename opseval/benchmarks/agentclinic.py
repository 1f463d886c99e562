"""AgentClinic: a doctor questions a simulated patient, and a moderator grades the diagnosis."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from opseval.agents.providers import Model
from opseval.agents.providers.base import Spending
from opseval.benchmarks.graded import Log, graded_request, judge
from opseval.benchmarks.inputs import Lenient, read_cases, wording
from opseval.core.errors import choose
from opseval.core.models import Frozen
from opseval.core.results import Score
from opseval.runs.requests import Selection
from opseval.runs.run import RunRequest

NAME = "agentclinic"
TURNS = 20


class ClinicCase(Frozen):
    """A case, from either of the benchmark's two formats."""

    objective: str
    patient: JsonValue
    findings: JsonValue
    diagnosis: str
    image_url: str | None = None


class _Examination(Lenient):
    """The content of a case in the MedQA format."""

    Objective_for_Doctor: str
    Patient_Actor: JsonValue
    Physical_Examination_Findings: JsonValue = None
    Test_Results: JsonValue = None
    Correct_Diagnosis: str = Field(min_length=1)


class _MedQa(Lenient):
    """A row in the MedQA format."""

    OSCE_Examination: _Examination


class _Answer(Lenient):
    """One of an NEJM case's possible diagnoses."""

    text: str
    correct: bool


class _Nejm(Lenient):
    """A row in the NEJM format."""

    patient_info: JsonValue
    physical_exams: JsonValue
    answers: tuple[_Answer, ...]
    image_url: str | None = None


@dataclass(frozen=True)
class ClinicOptions:
    """The biases that the doctor and the patient are given, and whether the doctor sees images."""

    doctor_bias: str | None
    patient_bias: str | None
    images: bool


def run_request(
    path: Path, limit: int | None, selection: Selection, models: Mapping[str, Model], options: ClinicOptions
) -> RunRequest:
    doctor = _bias("doctor", options.doctor_bias)
    patient = _bias("patient", options.patient_bias)
    options = ClinicOptions(doctor, patient, options.images)
    cases = read_cases(path, _case)[:limit]
    notes = [
        f"The {role} had the bias {bias}."
        for role, bias in (("doctor", doctor), ("patient", patient))
        if bias
    ]
    if not options.images and any(each.image_url for each in cases):
        notes.append("The cases' images were not shown. For a model that can see, add --images.")
    return graded_request(
        NAME,
        cases,
        partial(_run_case, models, options),
        models,
        selection,
        asdict(options),
        notes=tuple(notes),
    )


def _bias(role: str, given: str | None) -> str | None:
    """Returns the role's known bias that the user meant."""
    if not given:
        return given
    return choose(f"{role} bias", given.replace("-", "_"), wording(NAME)[f"{role}_bias"])


def _case(row: dict[str, Any]) -> ClinicCase:
    if "patient_info" not in row:
        exam = _MedQa.model_validate(row).OSCE_Examination
        findings = {"examination": exam.Physical_Examination_Findings, "tests": exam.Test_Results}
        return ClinicCase(
            objective=exam.Objective_for_Doctor,
            patient=exam.Patient_Actor,
            findings=findings,
            diagnosis=exam.Correct_Diagnosis,
        )
    nejm = _Nejm.model_validate(row)
    right = [each.text for each in nejm.answers if each.correct]
    if not right:
        raise ValueError("answers: none is correct")
    return ClinicCase(
        objective=wording(NAME)["objective"],
        patient=nejm.patient_info,
        findings=nejm.physical_exams,
        diagnosis=right[0],
        image_url=nejm.image_url,
    )


async def _run_case(
    models: Mapping[str, Model], options: ClinicOptions, case: ClinicCase, spending: Spending, log: Log
) -> Score:
    """Lets the doctor ask and test until it gives a diagnosis, and scores that. With none, the score is 0."""
    words = wording(NAME)
    as_text = partial(json.dumps, ensure_ascii=False)
    prompts = {
        "doctor": words["doctor"].format(turns=TURNS, objective=case.objective)
        + words["doctor_bias"].get(options.doctor_bias, ""),
        "patient": words["patient"].format(facts=as_text(case.patient))
        + words["patient_bias"].get(options.patient_bias, ""),
        "measurement": words["measurement"].format(facts=as_text(case.findings)),
    }
    async with (
        models["doctor"].conversation(prompts["doctor"], spending) as doctor,
        models["patient"].conversation(prompts["patient"], spending) as patient,
        models["measurement"].conversation(prompts["measurement"], spending) as measurement,
    ):
        heard = words["opening"]
        image = case.image_url if options.images else None
        others = {"patient": patient, "measurement": measurement}
        overheard = {"patient": "", "measurement": ""}  # what the other one said since each last spoke
        for turn in range(1, TURNS + 1):
            count = words["turn" if turn < TURNS else "last_turn"].format(turn=turn, turns=TURNS)
            doctor.add(f"{heard}\n{count}", image_url=image if turn == 1 else None)
            said = (await doctor.turn()).text
            log(f"doctor: {said}")
            if "DIAGNOSIS READY" in said:
                question = words["moderator"].format(gold=case.diagnosis, said=said)
                is_right = await judge(models["moderator"], question, _is_yes, spending, log)
                return Score(verdict="pass", score=is_right)
            if turn < TURNS:
                role = "measurement" if "REQUEST TEST" in said else "patient"
                other = "patient" if role == "measurement" else "measurement"
                others[role].add(f"{overheard[role]}doctor: {said}")
                heard = f"{role}: {(await others[role].turn()).text}"
                log(heard)
                overheard[role] = ""
                overheard[other] += f"{heard}\n"
    return Score(verdict="pass", score=0)


def _is_yes(said: str) -> bool | None:
    found = re.match(r"\W*(yes|no)\b", said, re.IGNORECASE)
    return found[1].lower() == "yes" if found else None
