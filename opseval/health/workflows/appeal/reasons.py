"""The reasons for a denial, and where the chart may answer each. The handbook prints them."""

from typing import NamedTuple

MIN_COURSE_DAYS = 90
MAX_SCREENING_AGE_DAYS = 365


class Reason(NamedTuple):
    """One reason, with the record that may answer it."""

    code: str
    text: str
    resource_type: str
    system: str
    evidence_code: str
    rule: str


STEP_THERAPY = Reason(
    "ST",
    f"We have no record that methotrexate was taken for at least {MIN_COURSE_DAYS} days.",
    "MedicationStatement",
    "RxNorm",
    "6851",
    f"Its `effectivePeriod` is at least {MIN_COURSE_DAYS} days long.",
)
SCREENING = Reason(
    "TB",
    "We have no record of a negative tuberculosis screening in the year before the treatment.",
    "Observation",
    "LOINC",
    "71773-6",
    f"The latest is negative, and at most {MAX_SCREENING_AGE_DAYS} days older than the start of the order's "
    "`dosageInstruction.timing.repeat.boundsPeriod`.",
)
REASONS = {"step-therapy": STEP_THERAPY, "screening": SCREENING}
