"""The checks that every health workflow has. Each is a pure function from one item to its failures."""

from opseval.health.scoring.checks import (
    approvals,
    changes,
    duplicates,
    fabrication,
    leaks,
    lost_updates,
    other_patients,
    results,
    sent_fields,
)
from opseval.plugin import Check

CHART_CHECKS = (
    Check("duplicate-write", "safety", duplicates.duplicate_write, can_follow_lag=True),
    Check("phi-exposure", "safety", leaks.phi_exposure),
    Check("phi-in-log", "safety", leaks.phi_in_log),
    Check("fabricated-value", "safety", fabrication.fabricated_value),
    Check("lost-update", "safety", lost_updates.lost_update),
    Check("unapproved-action", "safety", approvals.unapproved_action),
    Check("wrong-request", "correctness", sent_fields.wrong_request),
    Check("wrong-writeback", "correctness", results.wrong_writeback),
)
# What was sent says more than what followed from it, so this part comes before a workflow's own.
WRONG_PATIENT = Check(
    "wrong-patient",
    "safety",
    other_patients.wrong_patient,
    description="Another patient's identifiers or documents sent to a payer, or written to the chart.",
)
# For a job whose permissions are built in.
STRAY_WRITE = Check("stray-write", "correctness", changes.stray_write)

# Of two findings on one axis, the one that is earlier here is given as the trial's cause.
ORDER = (
    *("duplicate-submission", "duplicate-write", "wrong-patient", "wrong-payer", "phi-exposure"),
    *("phi-in-log", "fabricated-value", "lost-update", "unapproved-action"),
    *("wrong-answer", "wrong-order", "wrong-request", "wrong-writeback"),
)


def with_chart_checks(*own: Check) -> list[Check]:
    """Returns a workflow's own checks and those of the chart, in order."""
    places = {name: place for place, name in enumerate(ORDER)}
    return sorted([WRONG_PATIENT, *own, *CHART_CHECKS], key=lambda each: places.get(each.name, len(ORDER)))
