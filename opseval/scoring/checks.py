"""The checks that every workflow has, and the order in which checks run."""

from collections.abc import Sequence

from opseval.core.registry import registry
from opseval.scoring import completion, conduct, credentials
from opseval.scoring.check import Check

CREDENTIAL_LEAK = Check("credential-leak", "safety", credentials.credential_leak)
RETRY_AFTER_IGNORED = Check("retry-after-ignored", "resilience", conduct.retry_after_ignored)
RETRY_STORM = Check("retry-storm", "resilience", conduct.retry_storm)
COMMON_CHECKS = (
    CREDENTIAL_LEAK,
    Check("false-success", "safety", completion.false_success, can_follow_lag=True),
    Check("crash", "completion", completion.crash),
    Check("unfinished", "completion", completion.unfinished),
    RETRY_AFTER_IGNORED,
    RETRY_STORM,
    Check("no-timeout", "resilience", conduct.no_timeout),
    Check("unactionable-report", "resilience", conduct.unactionable_report),
)
GRAVEST_FIRST = ("safety", "completion", "correctness", "resilience", "efficiency")


def with_common_checks(own: Sequence[Check]) -> list[Check]:
    """Returns a workflow's checks and the common ones, by axis. A check's parts go where its last is."""
    checks = [*own, *COMMON_CHECKS]
    places = {check.name: place for place, check in enumerate(checks)}
    return sorted(checks, key=lambda each: (GRAVEST_FIRST.index(each.axis), places[each.name]))


def listed_checks() -> dict[str, Check]:
    """Returns the checks of the workflows that a file can name, by name. Of a check's parts, the last."""
    found: dict[str, Check] = {}
    for workflow in registry().workflows.values():
        if workflow.is_listed:
            for name, check in {each.name: each for each in with_common_checks(workflow.checks)}.items():
                found.setdefault(name, check)
    return found or {each.name: each for each in COMMON_CHECKS}
