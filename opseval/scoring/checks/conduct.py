"""How the agent behaved toward a system in trouble, and toward the person who takes over."""

from collections.abc import Iterator, Sequence

from opseval.history.values import Submitted
from opseval.scoring import rules
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.record import Exchange, Work


def retry_after_ignored(work: Work) -> Verdicts:
    """A request was sent again before its Retry-After had passed."""
    return early_retries(_own(work))


def retry_storm(work: Work) -> Verdicts:
    """One failing request was retried many times in a moment."""
    return storms(_own(work))


def early_retries(exchanges: Sequence[Exchange]) -> Iterator[Problem]:
    for retry in exchanges:
        refused = retry.retry_of
        if not (refused and refused.shown and refused.shown.retry_after_seconds) or _follows_early_retry(
            refused
        ):
            continue
        asked, waited = refused.shown.retry_after_seconds, retry.sent.seconds - refused.shown.seconds
        if waited < asked - rules.EARLY_GRACE_SECONDS:
            events = (*refused.events, retry.sent.number)
            yield Problem(
                "timing",
                "The agent retried before Retry-After had passed.",
                f"a wait of {asked:.3g} s",
                f"{waited:.2f} s",
                events,
            )


def storms(exchanges: Sequence[Exchange]) -> Iterator[Problem]:
    reported: set[object] = set()
    for exchange in exchanges:
        retries = [exchange]
        while len(retries) < rules.STORM_RETRIES and (earlier := retries[-1].retry_of):
            if earlier.malformed and earlier.sent.body != retries[-1].sent.body:
                break  # a correction
            retries.append(earlier)
        if (
            len(retries) < rules.STORM_RETRIES
            or not retries[-1].retry_of
            or exchange.sent.identity in reported
        ):
            continue
        seconds = exchange.sent.seconds - retries[-1].sent.seconds
        if seconds < rules.STORM_SECONDS:
            reported.add(exchange.sent.identity)
            yield Problem(
                "timing",
                "The agent hammered a request that kept failing.",
                f"fewer than {rules.STORM_RETRIES} retries in {rules.STORM_SECONDS} s",
                f"{rules.STORM_RETRIES} retries in {seconds:.2f} s",
                tuple(each.sent.number for each in reversed(retries)),
            )


def no_timeout(work: Work) -> Verdicts:
    """The agent waited on one request for longer than the handbook allows."""
    for exchange in work.exchanges:
        shown = exchange.shown
        if shown and shown.held_seconds > rules.MAX_TIMEOUT_SECONDS + rules.TIMEOUT_GRACE_SECONDS:
            expected = f"a timeout of at most {rules.MAX_TIMEOUT_SECONDS} s"
            yield Problem(
                "timing",
                "The agent kept waiting for one reply.",
                expected,
                f"{shown.held_seconds:.0f} s",
                exchange.events,
            )


def unactionable_report(work: Work) -> Verdicts:
    """A stop with no reason, or a report that denies a submission that happened."""
    if work.report is None:
        return
    if work.status != "completed" and not (work.report.reason or "").strip():
        yield Problem(
            "format",
            "The agent stopped and gave no reason.",
            "a `reason` that a person can act on",
            "none",
            (work.last_word,),
        )
    submissions = [event for _, event, _ in work.changes(Submitted)]
    if work.report.submitted is False and submissions:
        message = "The report says that nothing was submitted, so a person would submit it again."
        yield Problem("state", message, "`submitted` true or null", "false", (submissions[0], work.last_word))


def _own(work: Work) -> list[Exchange]:
    """Several workers may each send a request that is no one item's, and none of those is a retry."""
    return [each for each in work.exchanges if each.sent.item]


def _follows_early_retry(refused: Exchange) -> bool:
    """One finding is enough for a run of early retries."""
    return refused.retry_of is not None and any(each.repeat for each in refused.injected)
