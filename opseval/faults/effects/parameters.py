"""Effects on the parameters of a search."""

from dataclasses import replace
from urllib.parse import unquote_plus

from opseval.faults.effects.base import BEFORE, Acted, Moment, ReshapingEffect, Sequel, TrafficEffect
from opseval.formats.fhir.outcome import Issue, outcome
from opseval.formats.fhir.resources import MEDIA_TYPE
from opseval.formats.http import Request, json_reply
from opseval.history.operations import Operation
from opseval.models import Names

# Those that name the rows outright, or go on with an earlier search.
NEEDS_NO_FILTER = ("_id", "_cursor", "_getpages", "identifier", Sequel.PARAMETER)


class IgnoreParameters(ReshapingEffect):
    """A search is run without these parameters, and says nothing of it."""

    moments = BEFORE
    parameters: Names

    def act(self, moment: Moment) -> Acted | None:
        def without(text: str) -> str:
            return "&".join(pair for pair in text.split("&") if _name(pair) not in self.parameters)

        request = moment.request
        body = without(request.text).encode() if _is_posted(request) else request.body
        changed = replace(request, query=without(request.query), body=body)
        return Acted(request=changed, bars="nothing") if changed != request else None


class RequireParameter(TrafficEffect):
    """A search with none of these parameters is refused with a 400 that names them."""

    moments = BEFORE
    needs_mistake = True
    parameters: Names

    def act(self, moment: Moment) -> Acted | None:
        given = {_name(pair) for pair in moment.call.subject.partition("?")[2].split("&")}
        is_lone_search = moment.call.operation is Operation.SEARCH and not moment.call.written_as
        if given & {*self.parameters, *NEEDS_NO_FILTER} or not is_lone_search:
            return None
        message = f"A search for {moment.call.resource_type} needs {' or '.join(self.parameters)}."
        return Acted(
            json_reply(400, outcome(Issue("required", message, severity="fatal")), MEDIA_TYPE), bars="nothing"
        )


def _is_posted(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/_search")


def _name(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0]).partition(":")[0]
