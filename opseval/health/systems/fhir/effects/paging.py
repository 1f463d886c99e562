"""An effect that cuts a page of results in two, and makes trouble on the way to the second half."""

from typing import Literal
from urllib.parse import urlsplit

from opseval.faults.effects.base import EffectContext, EffectResult, FollowUpLink, ReshapingEffect
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.searchsets import entries_of, link_of, searchset_in, with_entries, with_next


class SplitPage(ReshapingEffect):
    """A page ends halfway. Its next link leads by way of an `empty` page, has `expired`, or is `foreign`.

    The link repeats the search with one more parameter. So no result is kept here, and the server still
    checks who asks.
    """

    link: Literal["empty", "expired", "foreign"] = "empty"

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
        if (
            len(matches) < 2
            or context.follow_up.followed
            or FollowUpLink.PARAMETER in (link_of(bundle, "next") or "")
        ):
            return None
        context.memory["links"] = number = context.memory.get("links", 0) + 1
        url = context.follow_up.link(own_url, str(number))
        if self.link == "foreign":
            parts = urlsplit(url)
            url = f"{context.environment.elsewhere}{parts.path}?{parts.query}"
        page = self._page(bundle, matches[: len(matches) // 2], others)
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
            page = self._page(bundle, matches[len(matches) // 2 :], others)
        return EffectResult(context.reply.with_data(page), bars="nothing", repeat=True)

    def _page(self, bundle: Json, matches: list[Json], others: list[Json]) -> Json:
        page = with_entries(bundle, [*matches, *others])
        return page | {"total": len(matches)} if self.link == "empty" else page
