"""Effects on the parameters of a search."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote_plus

from opseval.core.http import Reply, Request
from opseval.core.models import Names
from opseval.faults.effects.base import (
    BEFORE,
    Effect,
    EffectContext,
    EffectResult,
    FollowUpLink,
    ReshapingEffect,
)
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import Issue, outcome
from opseval.health.formats.fhir.resources import MEDIA_TYPE
from opseval.health.operations import CHART_SEARCH

# Those that name the rows outright, or go on with an earlier search.
NEEDS_NO_FILTER = ("_id", "_cursor", "_getpages", "identifier", FollowUpLink.PARAMETER)


class IgnoreParameters(ReshapingEffect):
    """A search is run without these parameters, and says nothing of it."""

    moments = BEFORE
    parameters: Names

    def unknown_name(self) -> str | None:
        return _misspelt(self.parameters)

    def act(self, context: EffectContext) -> EffectResult | None:
        def without(text: str) -> str:
            return "&".join(pair for pair in text.split("&") if _name(pair) not in self.parameters)

        request = context.request
        body = without(request.text).encode() if _is_posted(request) else request.body
        changed = replace(request, query=without(request.query), body=body)
        return EffectResult(request=changed, bars="nothing") if changed != request else None


class RequireParameter(Effect):
    """A search with none of these parameters is refused with a 400 that names them."""

    moments = BEFORE
    needs_mistake = True
    parameters: Names

    def unknown_name(self) -> str | None:
        return _misspelt(self.parameters)

    def act(self, context: EffectContext) -> EffectResult | None:
        given = {_name(pair) for pair in context.call.subject.partition("?")[2].split("&")}
        is_lone_search = context.call.operation == CHART_SEARCH and not context.call.written_as
        is_fhir_search = context.call.subject.startswith("search")  # which $everything and a screen lack
        if given & {*self.parameters, *NEEDS_NO_FILTER} or not (is_lone_search and is_fhir_search):
            return None
        message = f"A search for {context.call.resource_type} needs {' or '.join(self.parameters)}."
        return EffectResult(
            Reply.json(400, outcome(Issue("required", message, severity="fatal")), MEDIA_TYPE), bars="nothing"
        )


def _misspelt(parameters: Iterable[str]) -> str | None:
    """Returns what is wrong with a name that is all but an official one. Any other may be a server's own."""
    known = {name for each in definitions.resource_types() for name in definitions.search_parameters(each)}
    for name in (each for each in parameters if each not in known and not each.startswith("_")):
        swapped = [each for each in known if sorted(each) == sorted(name)]
        if close := swapped or difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.85):
            return f"unknown search parameter {name!r}; did you mean '{min(close)}'?"
    return None


def _is_posted(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/_search")


def _name(pair: str) -> str:
    """Returns the name of a `name:modifier=value` pair."""
    return unquote_plus(pair.partition("=")[0]).partition(":")[0]
