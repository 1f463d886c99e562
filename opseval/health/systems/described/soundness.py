"""Refuses a description whose patterns are valid, but with which no agent could do a job."""

from collections.abc import Iterator

from opseval.core.errors import suggestion
from opseval.core.operations import LOGIN
from opseval.health.operations import (
    APPROVAL_ASK,
    APPROVAL_CHECK,
    PAYER_ATTACH,
    PAYER_CANCEL,
    PAYER_CLAIMS,
    PAYER_CODES,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_OPERATIONS,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
)
from opseval.health.systems.described import names
from opseval.health.systems.described.api import CASE_IDS, Api
from opseval.health.systems.described.names import OPERATION_NAMES
from opseval.health.systems.described.routes import Content, Replies, Route
from opseval.patterns.vocabulary import PatternError, Place

Mistake = tuple[Place, str]
# By operation, the names that it can't do without, and the message that must have each.
NEEDED_NAMES: dict[str | None, dict[str, str]] = {
    PAYER_ATTACH: {"content": "request"},
    PAYER_CODES: {"query": "request", "code": "reply"},
    APPROVAL_CHECK: {"approval_id": "request", "decision": "reply"},
    LOGIN: {"secret": "request", "token": "reply"},
}
NEXT_PAGE = {"next_page", "next_offset", "next_cursor", "next_url"}


def check_soundness(api: Api, content: Content) -> None:
    """Raises a PatternError for the first mistake."""
    mistakes = [*_in_words(content.get("words", {}), ("words",))]
    for route in api.routes:
        mistakes += _in_words(content["routes"][route.key].get("words", {}), (*route.at, "words"))
        mistakes += _in_request(route)
        mistakes += _in_replies(route.replies, route.at)
        mistakes += _between_routes(route, api)
    if api.session_route and api.login.keys().isdisjoint(("header", "query")):
        problem = "say where its token then goes, as in `login: {header: X-Session}`"
        mistakes.append((api.session_route.at, problem))
    if api.is_for_approvals:
        mistakes += _in_approvals(api)
    if api.webhook:
        mistakes += _in_replies(api.webhook, ("webhook",))
        if not api.webhook.gives_decisions or api.webhook.names.isdisjoint(CASE_IDS):
            mistakes.append((("webhook",), "a webhook needs {decision}, and {case_number} or {job_id}"))
    for at, problem in mistakes:
        raise PatternError(at, problem)


def _in_approvals(api: Api) -> Iterator[Mistake]:
    for route in (each for each in api.routes if each.operation in PAYER_OPERATIONS):
        yield route.at, "a file is for a payer or for approvals; move this route to a file of its own"
    if api.webhook:
        yield ("webhook",), f"an approval's answer comes by no webhook; add a route for {APPROVAL_CHECK}"
    ask = api.first_route(APPROVAL_ASK)
    if ask is None:
        yield ("routes",), f"add a route for {APPROVAL_ASK}"
    elif api.first_route(APPROVAL_CHECK):
        if "approval_id" not in ask.replies.names:
            yield (*ask.at, "reply"), f"it needs {{approval_id}}, by which {APPROVAL_CHECK} finds the answer"
    elif not (ask.replies.can_say("granted") and ask.replies.can_say("refused")):
        yield (
            (*ask.at, "reply"),
            f"no agent could learn the answer; add {{decision}}, or a route for {APPROVAL_CHECK}",
        )


def _in_words(words: Content, at: Place) -> Iterator[Mistake]:
    known = {name for each in OPERATION_NAMES.values() for name in (*each.in_request, *each.in_reply)}
    known.add("status")
    for name in words:
        if name.partition(":")[0] not in known and not name.startswith("answers."):
            yield (*at, name), f"no pattern has such a name; {suggestion(name, sorted(known))}"
    decisions = dict.fromkeys(each for operation in OPERATION_NAMES.values() for each in operation.decisions)
    for decision in words.get("decision", ()):
        if decision not in decisions:
            hint = suggestion(decision, decisions)
            yield (
                (*at, "decision", decision),
                f"put opseval's decision first, and the API's word after it; {hint}",
            )


def _in_request(route: Route) -> Iterator[Mistake]:
    """Yields a mistake for each thing that a request lacks, without which the payer can't answer it."""
    at = (*route.at, "request")
    carries = route.carries
    polls = "job_id" in carries
    names_member = "member_id" in carries or {"last_name", "birth_date"} <= carries
    if route.operation in (PAYER_SUBMIT, PAYER_REQUIREMENTS, PAYER_ELIGIBILITY, PAYER_CLAIMS):
        if not (names_member or polls):
            yield at, f"{route.operation} needs {{member_id}}, or {{last_name}} and {{birth_date}}"
    elif route.operation in (PAYER_ATTACH, PAYER_CANCEL) and carries.isdisjoint(CASE_IDS):
        yield at, f"{route.operation} needs {{case_number}}, {{authorization_number}} or {{job_id}}"
    for name, has in NEEDED_NAMES.get(route.operation, {}).items():
        if name not in (carries if has == "request" else route.replies.names):
            yield (*route.at, has), f"{route.operation} needs {{{name}}}"
    if route.operation == PAYER_SUBMIT and polls:
        yield (*route.at, "operation"), f"a route that polls a submission's job is a {PAYER_LOOKUP}"
    if ("question" in carries) != ("answer" in carries):
        yield at, "{question} and {answer} go together, in a list's element"
    if route.replies.names & NEXT_PAGE and carries.isdisjoint(names.PAGE_ASKED_FOR):
        yield at, "its reply leads to a next page, so it needs {page}, {offset} or {cursor}"
    if route.operation is None:
        for name in sorted(route.replies.names - carries - {*names.IN_A_FIXED_ROUTE, "any"}):
            yield (*route.at, "reply"), f"nothing gives {{{name}}} a value; give the route an `operation`"


def _in_replies(replies: Replies, at: Place) -> Iterator[Mistake]:
    if replies.operation is None or not replies.gives_decisions:
        return
    usual = replies.by_outcome[None]
    if "decision" not in usual.names and replies.operation in (PAYER_SUBMIT, PAYER_ATTACH, PAYER_CANCEL):
        return  # it gives only some decisions at once, such as not-required
    for decision in OPERATION_NAMES[replies.operation].needed_decisions:
        if not replies.can_say(decision):
            yield at, f"it can't say {decision}; add the API's word for that under `words: decision:`"
    meanings: dict[object, str] = {}
    for decision, words in replies.words.get("decision", {}).items():
        for word in words:
            first = meanings.setdefault(word, decision)
            if first != decision and first not in names.NEAREST_DECISIONS.get(decision, ()):
                yield (
                    at,
                    f"{word} is the word for both {first} and {decision}, so no agent could tell them apart",
                )


def _between_routes(route: Route, api: Api) -> Iterator[Mistake]:
    """Yields a mistake if a decision can't be reached from this route's reply."""
    at = (*route.at, "reply")
    usual = route.replies.by_outcome[None]
    ids = dict.fromkeys(usual.names, True)
    if route.operation == PAYER_SUBMIT:
        can_poll = api.route_by(PAYER_LOOKUP, ids) or api.member_lookup or api.webhook
        if not route.replies.can_say("approved") and not (can_poll and api.later_replies):
            yield (
                at,
                f"no agent could learn the decision; add {{decision}}, or a {PAYER_LOOKUP} that gives it",
            )
    elif route.operation in (PAYER_ELIGIBILITY, PAYER_CLAIMS, PAYER_REQUIREMENTS):
        poll = api.route_by(route.operation, ids)
        if not route.replies.gives_decisions and not (poll and poll.replies.gives_decisions):
            yield at, "no agent could learn the answer; put {decision} where the reply gives it"
    elif route is api.member_lookup and not (usual.body and names.RESULTS in usual.body.pattern.groups):
        yield at, "a look-up by member gives a list; put {case_number} or {decision} in a list's element"
