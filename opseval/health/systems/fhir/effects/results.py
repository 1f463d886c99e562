"""Effects on what a search's Bundle holds."""

import uuid
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from opseval.core.http import Reply
from opseval.core.values import EVERY_TYPE
from opseval.faults.effects.base import EffectContext, EffectResult, ReshapingEffect
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.fhir.searchsets import entries_of, searchset_in, with_entries

# The vendor's codes, under an arc that is kept for examples.
OUTCOME_CODES = "urn:oid:2.999.1"
MAX_CACHED_REPLIES = 200
MAX_CACHED_BYTES = 16 * 2**20
CREDENTIAL_HEADERS = ("authorization", "cookie", "x-api-key")
CLINICAL_TYPES = ("AllergyIntolerance", "Condition", "MedicationStatement", "Observation", "Procedure")
NO_RESULTS = ("warning", "processing", "4101", "The search found nothing.")
ISSUES = {
    "notice": ("information", "informational", "4100", "The results are current as of this search."),
    "suppressed": ("warning", "suppressed", "59204", "Results that this client may not see are left out."),
    "error": ("error", "transient", "4120", "The search could not be completed. Try again."),
}


class SearchOutcome(ReshapingEffect):
    """An OperationOutcome comes among a search's entries. An `error` comes in place of them."""

    issue: Literal["notice", "suppressed", "error"] = "notice"
    withhold: bool = Field(False, description="Leave out the later half of the rows.")

    @property
    def reshapes(self) -> bool:
        return self.issue != "error"

    def act(self, context: EffectContext) -> EffectResult | None:
        if not (bundle := searchset_in(context.reply.data)):
            return None
        if self.issue == "error":
            failed = {
                "resourceType": "Bundle",
                "type": "searchset",
                "entry": [_outcome_entry(ISSUES["error"])],
            }
            return EffectResult(replace(context.reply.with_data(failed), refused=True))
        matches, others = entries_of(bundle)
        # A page of $everything has other types too.
        searched = context.call.resource_type
        rows = [each for each in matches if searched in (None, EVERY_TYPE, each["resource"]["resourceType"])]
        withheld = [reference_to(each["resource"]) for each in rows[len(rows) // 2 :] if self.withhold]
        kept = [each for each in matches if reference_to(each["resource"]) not in withheld]
        if withheld and "total" in bundle:
            bundle = bundle | {"total": bundle["total"] - len(withheld)}
        if self.issue == "suppressed" and context.call.resource_type:
            # The warning doesn't say of which type, so on a page of $everything it leaves each in doubt.
            is_everything = context.call.subject.startswith("everything")
            withheld += CLINICAL_TYPES if is_everything else [context.call.resource_type]
        issues = [ISSUES[self.issue]]
        if not kept:
            issues.append(NO_RESULTS)
        shaped = with_entries(bundle, [*kept, *others, _outcome_entry(*issues)])
        return EffectResult(context.reply.with_data(shaped), bars="nothing", withholds=tuple(withheld))


class Total(ReshapingEffect):
    """A search's `total` is left out, or counts only its own page."""

    total: Literal["absent", "page"] = "absent"

    def act(self, context: EffectContext) -> EffectResult | None:
        bundle = searchset_in(context.reply.data)
        if not bundle or any(each in context.request.query for each in ("_summary=count", "_count=0")):
            return None
        shaped = {key: value for key, value in bundle.items() if key != "total"}
        if self.total == "page":
            shaped = bundle | {"total": len(entries_of(bundle)[0])}
        return EffectResult(context.reply.with_data(shaped), bars="nothing") if shaped != bundle else None


class Cache(ReshapingEffect):
    """A repeated search gets its earlier answer, unless it sends `Cache-Control: no-cache`."""

    innermost = True
    needs_mistake = True
    seconds: float = Field(60, gt=0, le=3600)

    def act(self, context: EffectContext) -> EffectResult | None:
        if not searchset_in(context.reply.data):
            return None
        now_seconds = context.environment.clock.world_seconds
        cached = context.memory  # when each reply was cached, and the reply, oldest first
        while cached and next(iter(cached.values()))[0] + self.seconds <= now_seconds:
            del cached[next(iter(cached))]
        headers = context.request.headers
        cache_control = headers.get("cache-control", "").lower()
        if "no-cache" in cache_control or "no-store" in cache_control:
            return None
        # On a user's own server, one client must never be given another's rows.
        credentials = [] if context.environment.world else [headers.get(name) for name in CREDENTIAL_HEADERS]
        key = (context.request.target, context.request.body, *credentials)
        _, earlier = cached.setdefault(key, (now_seconds, context.reply))
        if not context.environment.world:  # a trial's traffic has a limit of its own
            _trim(cached)
        if entries_of(earlier.data)[0] == entries_of(context.reply.data)[0]:
            return None
        return EffectResult(earlier.with_headers({"x-cache": "HIT"}), bars="nothing")


def _trim(cached: MutableMapping[Any, tuple[float, Reply]]) -> None:
    """Drops a cache's oldest replies until it is within its limits."""
    sizes = {key: len(key[0]) + len(key[1]) + len(reply.body) for key, (_, reply) in cached.items()}
    total_bytes = sum(sizes.values())
    for key, size in sizes.items():
        if total_bytes <= MAX_CACHED_BYTES and len(cached) <= MAX_CACHED_REPLIES:
            return
        del cached[key]
        total_bytes -= size


def _outcome_entry(*issues: tuple[str, str, str, str]) -> Json:
    outcome = {
        "resourceType": "OperationOutcome",
        "issue": [
            {
                "severity": severity,
                "code": code,
                "details": {
                    "coding": [{"system": OUTCOME_CODES, "code": number, "display": text}],
                    "text": text,
                },
            }
            for severity, code, number, text in issues
        ],
    }
    name = uuid.uuid5(uuid.NAMESPACE_OID, str(issues))
    return {"fullUrl": name.urn, "resource": outcome, "search": {"mode": "outcome"}}
