"""What the agent's model used, as its provider's replies say."""

from collections.abc import Iterator
from typing import Any

from opseval.core.operations import MODEL
from opseval.core.secrets import CREDENTIAL_LABEL
from opseval.core.task import ModelUsage
from opseval.scoring.check import NotJudged
from opseval.scoring.record import TrialRecord


def model_usage(record: TrialRecord) -> dict[str, Any]:
    """Returns the fields of a trial's usage. Where the replies don't tell all, it takes the agent's word."""
    reported = (record.reported.report.usage if record.reported else None) or ModelUsage()
    fields: dict[str, Any] = {"tokens": reported.tokens, "usd": reported.usd}
    if not record.model_calls:
        return fields
    billed = [each for each in record.answers if each.is_completion or each.tokens]
    counts = [each.tokens for each in billed if each.tokens]
    costs = [each.usd for each in billed if each.usd is not None]
    if len(counts) == len(billed):
        fields["tokens"] = sum(each.total for each in counts)
        fields["cached_tokens"] = sum(each.cached_input for each in counts)
    if len(costs) == len(billed):
        fields["usd"] = round(sum(costs), 9)
    elif costs:  # so that one model with no price doesn't turn --max-usd off
        fields["usd"] = max(round(sum(costs), 9), reported.usd or 0)
    return fields | {"model_calls": len(record.model_calls)}


def model_outage(record: TrialRecord) -> str | None:
    """Returns how the provider failed, with no fault injected, if that was its last word."""
    return record.ended.model_outage or next((each.outage for each in record.answers[-1:]), None)


def unseen(record: TrialRecord) -> Iterator[NotJudged]:
    """Yields what a pass doesn't cover about the model."""
    if record.ended.is_model_proxied and not record.model_calls:
        yield NotJudged(MODEL, "the agent made no call to its model through the proxy")
    if any(each.is_completion and not each.tokens for each in record.answers):
        yield NotJudged(
            f"{MODEL} usage", "a reply had none; a stream of Chat Completions needs `include_usage`"
        )
    unpriced = sorted({each.model or "" for each in record.answers if each.tokens and each.usd is None})
    if unpriced and any(each.usd for each in record.answers):
        yield NotJudged(f"{MODEL} cost", f"opseval.toml has no prices for {', '.join(unpriced)}")
    if any(CREDENTIAL_LABEL.search(each.sent.body) for each in record.model_calls):
        yield NotJudged(f"{MODEL} prompt", "it had a credential for one of the systems")
