"""An effect that cuts a page of results in two, and makes trouble on the way to the second half."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from opseval.faults.effects.base import EffectContext, EffectResult, FollowUpLink, ReshapingEffect
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.searchsets import entries_of, link_of, searchset_in, with_entries, with_next


class SplitPage(ReshapingEffect):
    """A page ends halfway, and `link` says what is odd about its next link.

    It leads by way of an `empty` page, has `expired`, is `foreign` or `relative`, or `repeats` itself.
    The link repeats the search with one more parameter. So no result is kept here, and the server still
    checks who asks.
    """

    link: Literal["empty", "expired", "foreign", "plain", "relative", "repeats"] = "empty"
    overlap: int = Field(0, ge=0, description="How many rows of the first half come again in the second.")

    def act(self, context: EffectContext) -> EffectResult | None:
        bundle = searchset_in(context.reply.data)
        own_url = link_of(bundle, "self") if bundle else None
        if not bundle or not own_url:
            return None
        if context.request.method == "POST" and "?" not in own_url:
            return None  # the link would not repeat this search
        if context.follow_up.token:
            return self._continue(context, bundle, own_url)
        matches, others = entries_of(bundle)
        following = link_of(bundle, "next") or ""
        is_split = context.follow_up.followed or FollowUpLink.PARAMETER in following
        # A link that repeats itself would hide the pages that really follow.
        if is_split or len(matches) < (1 if self.overlap else 2) or (following and self.link == "repeats"):
            return None
        context.memory["links"] = number = context.memory.get("links", 0) + 1
        url = context.follow_up.link(own_url, str(number))
        if self.link in ("foreign", "relative"):
            parts = urlsplit(url)
            origin = context.environment.elsewhere if self.link == "foreign" else ""
            url = f"{origin}{parts.path}?{parts.query}"
        page = self._page(bundle, matches[: _half(matches)], others)
        return EffectResult(context.reply.with_data(with_next(page, url)), bars="nothing")

    def _continue(self, context: EffectContext, bundle: Json, own_url: str) -> EffectResult:
        """Returns what the agent gets when it follows a link that this effect made."""
        token = context.follow_up.token
        if self.link == "expired":
            again = token in context.memory
            context.memory[token] = True
            return EffectResult(
                context.refuse(410, "This page has expired. Run the search again."), repeat=again
            )
        matches, others = entries_of(bundle)
        if self.link == "empty" and token != "rest":
            page = with_next(self._page(bundle, [], []), context.follow_up.link(own_url, "rest"))
        else:
            page = self._page(bundle, matches[max(0, _half(matches) - self.overlap) :], others)
        if self.link == "repeats":
            page = with_next(page, context.follow_up.link(own_url, token or ""))
        return EffectResult(context.reply.with_data(page), bars="nothing", repeat=True)

    def _page(self, bundle: Json, matches: list[Json], others: list[Json]) -> Json:
        page = with_entries(bundle, [*matches, *others])
        return page | {"total": len(matches)} if self.link == "empty" else page


def _half(matches: list[Json]) -> int:
    return max(1, len(matches) // 2)
