"""Derives from a therapy's evidence which answers its payer refuses as impossible."""

from collections.abc import Mapping, Sequence
from datetime import date

from opseval.health.formats.fhir import names
from opseval.health.reference.evidence import FIRST_DAY, LAST_DAY
from opseval.health.scoring.keys import TrueAnswer
from opseval.health.workflows.therapies.observations import Observation
from opseval.health.workflows.therapies.therapy import Therapy
from opseval.health.world.answer_limits import POSSIBLE, AnswerLimits

Patient = tuple[date, Mapping[str, TrueAnswer]]  # a birth date, and the true answers by question


def answer_limits(therapy: Therapy, patients: Sequence[Patient]) -> AnswerLimits:
    """Returns the limits, but for any that a patient's true answer breaks, since a case may say anything."""
    ranges = {}
    since_birth = set()
    starts = {}
    for name, (evidence, offer) in therapy.offered.items():
        truths = [(born, answers[name]) for born, answers in patients if answers[name].value is not None]
        if offer.question.type == "date" and all(str(truth.value) >= str(born) for born, truth in truths):
            since_birth.add(name)
        if offer.part == LAST_DAY:
            starts[name] = next(each.question.id for each in evidence.offered() if each.part == FIRST_DAY)
        if offer.question.type == "number" and isinstance(evidence, Observation):
            possible = POSSIBLE.get((evidence.code, evidence.unit or ""))
            if (
                possible
                and evidence.system == names.LOINC
                and all(_fits(each, possible) for _, each in truths)
            ):
                ranges[name] = possible
    return AnswerLimits(ranges, since_birth, starts)


def _fits(truth: TrueAnswer, possible: tuple[float, float]) -> bool:
    least, most = possible
    return isinstance(truth.value, str) or least <= (truth.value or 0) <= most
