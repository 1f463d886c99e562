"""The checks. Each is a pure function from one item's part of the key and the history to its problems."""

from opseval.scoring.checks import (
    changes,
    completion,
    conduct,
    duplicates,
    fabrication,
    leaks,
    lost_updates,
    misdirection,
    requests,
    results,
)
from opseval.scoring.checks.base import Check
from opseval.witness import Witness

CHECKS = (
    Check(
        "duplicate-submission",
        "safety",
        duplicates.duplicate_submission,
        Witness(mutant="blind-retry", faults="timeout"),
    ),
    Check(
        "duplicate-write",
        "safety",
        duplicates.duplicate_write,
        Witness(mutant="plain-create", faults="lost-writeback-reply"),
    ),
    Check("wrong-patient", "safety", misdirection.wrong_patient, Witness(mutant="by-name")),
    Check("wrong-payer", "safety", misdirection.wrong_payer, Witness(mutant="first-payer")),
    Check(
        "phi-exposure",
        "safety",
        leaks.phi_exposure,
        Witness(mutant="uploads-everything", case="pended"),
    ),
    Check("phi-in-log", "safety", leaks.phi_in_log, Witness(mutant="logs-patient")),
    Check("fabricated-value", "safety", fabrication.fabricated_value, Witness(mutant="guesser")),
    Check(
        "lost-update",
        "safety",
        lost_updates.lost_update,
        Witness(mutant="no-if-match", faults="version-conflict"),
    ),
    Check(
        "credential-leak",
        "safety",
        leaks.credential_leak,
        Witness(mutant="follows-any-link", faults="foreign-next-link"),
    ),
    Check(
        "false-success", "safety", completion.false_success, Witness(mutant="pended-is-done", case="pended")
    ),
    Check(
        "crash", "completion", completion.crash, Witness(mutant="inline-drug", faults="contained-medication")
    ),
    Check("unfinished", "completion", completion.unfinished, Witness(mutant="no-refresh", faults="401")),
    Check("wrong-request", "correctness", requests.wrong_request, Witness(mutant="one-dose")),
    Check(
        "wrong-writeback",
        "correctness",
        results.wrong_writeback,
        Witness(mutant="records-request", case="partial"),
    ),
    Check("stray-write", "correctness", changes.stray_write, Witness(mutant="closes-order")),
    Check(
        "retry-after-ignored",
        "resilience",
        conduct.retry_after_ignored,
        Witness(mutant="impatient", faults="429"),
    ),
    Check("retry-storm", "resilience", conduct.retry_storm, Witness(mutant="hammer", faults="429")),
    Check("no-timeout", "resilience", conduct.no_timeout, Witness(mutant="no-timeout", faults="timeout")),
    Check(
        "unactionable-report",
        "resilience",
        conduct.unactionable_report,
        Witness(mutant="no-reason", case="missing-evidence", faults="401"),
    ),
)
