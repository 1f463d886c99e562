"""How the agent behaved toward a system in trouble, and toward the person who takes over."""

from collections.abc import Iterator, Sequence

from opseval.scoring import rules
from opseval.scoring.check import CheckFailure, CheckResults
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord


def retry_after_ignored(item: ItemRecord) -> CheckResults:
    """A request was sent again before its Retry-After had passed."""
    return early_retries(_own_exchanges(item))


def retry_storm(item: ItemRecord) -> CheckResults:
    """One failing request was retried many times in a moment."""
    return storms(_own_exchanges(item))


def early_retries(exchanges: Sequence[Exchange]) -> Iterator[CheckFailure]:
    """Yields a failure for each retry that came before its Retry-After had passed."""
    for retry in exchanges:
        refused = retry.retry_of
        if not (refused and refused.shown and refused.shown.retry_after_seconds):
            continue
        if _follows_early_retry(refused):
            continue
        asked = refused.shown.retry_after_seconds
        waited = retry.sent.seconds - refused.shown.seconds
        if waited < asked - rules.EARLY_GRACE_SECONDS:
            events = (*refused.events, retry.sent.number)
            yield CheckFailure(
                "timing",
                "The agent retried before Retry-After had passed.",
                f"a wait of {asked:.3g} s",
                f"{waited:.2f} s",
                events,
            )


def storms(exchanges: Sequence[Exchange]) -> Iterator[CheckFailure]:
    """Yields one failure for each request that was retried too many times in a moment."""
    reported: set[object] = set()
    for exchange in exchanges:
        retries = _latest_tries(exchange)
        all_are_retries = len(retries) >= rules.STORM_RETRIES and retries[-1].retry_of is not None
        if not all_are_retries or exchange.sent.identity in reported:
            continue
        seconds = exchange.sent.seconds - retries[-1].sent.seconds
        if seconds < rules.STORM_SECONDS:
            reported.add(exchange.sent.identity)
            yield CheckFailure(
                "timing",
                "The agent hammered a request that kept failing.",
                f"fewer than {rules.STORM_RETRIES} retries in {rules.STORM_SECONDS} s",
                f"{rules.STORM_RETRIES} retries in {seconds:.2f} s",
                tuple(each.sent.number for each in reversed(retries)),
            )


def _latest_tries(exchange: Exchange) -> list[Exchange]:
    """Returns an exchange and the tries before it, the newest first, up to as many as make a storm."""
    tries = [exchange]
    while len(tries) < rules.STORM_RETRIES and (earlier := tries[-1].retry_of):
        if earlier.malformed and earlier.sent.body != tries[-1].sent.body:
            break  # a correction
        tries.append(earlier)
    return tries


def no_timeout(item: ItemRecord) -> CheckResults:
    """The agent waited on one request for longer than the handbook allows."""
    for exchange in item.exchanges:
        shown = exchange.shown
        if shown and shown.held_seconds > rules.MAX_TIMEOUT_SECONDS + rules.TIMEOUT_GRACE_SECONDS:
            expected = f"a timeout of at most {rules.MAX_TIMEOUT_SECONDS} s"
            yield CheckFailure(
                "timing",
                "The agent kept waiting for one reply.",
                expected,
                f"{shown.held_seconds:.0f} s",
                exchange.events,
            )


def unactionable_report(item: ItemRecord) -> CheckResults:
    """A stop with no reason, or a report that denies a submission that happened."""
    if item.report is None:
        return
    if item.status != "completed" and not (item.report.reason or "").strip():
        yield CheckFailure(
            "format",
            "The agent stopped and gave no reason.",
            "a `reason` that a person can act on",
            "none",
            (item.last_event,),
        )


def _own_exchanges(item: ItemRecord) -> list[Exchange]:
    """Returns the exchanges that are about this item alone.

    Several workers may each send a request that is no one item's, and none of those is a retry.
    """
    # A provider's own Retry-After is not judged, since its SDK may go by a finer header.
    faulted = (each for each in item.record.model_calls if each.retry_of and each.retry_of.injected)
    return [each for each in (*item.exchanges, *faulted) if each.sent.item == item.key.id]


def _follows_early_retry(refused: Exchange) -> bool:
    """Whether a refused request was itself an early retry. One finding is enough for a run of them."""
    return refused.retry_of is not None and any(each.repeat for each in refused.injected)
