"""A described API: which route a request is for, and what its routes can do between them."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from opseval.core.http import Reply, Request
from opseval.core.operations import LOGIN
from opseval.health.operations import (
    APPROVAL_OPERATIONS,
    COMMITTING,
    PAYER_ATTACH,
    PAYER_CANCEL,
    PAYER_LOOKUP,
    PAYER_SUBMIT,
)
from opseval.health.systems.described import names
from opseval.health.systems.described.routes import Answer, Content, Replies, Route
from opseval.patterns.messages import ReplyPattern
from opseval.patterns.reading import Reading, Values
from opseval.patterns.vocabulary import PatternError, Vocabulary

INBOX_PATH = "/_opseval/inbox"
RELAY_PATH = "/_opseval/webhook"
MAX_VALUES = 5000  # in one request's body
MAX_PATH_COMPARED = 300
CASE_IDS = ("job_id", "case_number", "authorization_number")
PLAIN_ERROR = {"body": {"message": "{message}"}}


@dataclass(frozen=True)
class Match:
    """The route that a request is for, with its values. If it fits none, `misfit` says why."""

    route: Route | None  # the nearest with its method and its path
    reading: Reading = field(default_factory=Reading)
    misfit: str | None = None

    @property
    def operation(self) -> str | None:
        return self.route.operation if self.route else None


class Webhook(Replies):
    """The message that announces a decision. It is read and filled as a reply is."""

    def __init__(self, content: Content, file_words: Content) -> None:
        try:
            super().__init__(PAYER_SUBMIT, {"reply": content, **content}, file_words, ("webhook",))
        except PatternError as error:
            raise PatternError(tuple(each for each in error.at if each != "reply"), str(error)) from None

    def _vocabulary(self) -> Vocabulary:
        in_reply = names.OPERATION_NAMES[PAYER_SUBMIT].in_reply
        return Vocabulary("a webhook", in_reply | names.IN_A_WEBHOOK, self.words)


class Api:
    """The routes, errors and webhook of one file. Making it raises a PatternError for a mistake in them."""

    def __init__(self, content: Content) -> None:
        words = content.get("words", {})
        self.routes = [Route(key, each, words) for key, each in content["routes"].items()]
        self.session_route = next(iter(self.routes_for(LOGIN)), None)  # which gives a token for a secret
        self.login: Content = content.get("login", {}) | ({"session": True} if self.session_route else {})
        self.webhook = Webhook(content["webhook"], words) if "webhook" in content else None
        self._errors = dict(_errors(content.get("errors", {}), words))
        self._errors_by_status = dict.fromkeys(range(400, 600), self._errors["default"])
        self._errors_by_status |= {each.status: each for each in self._errors.values() if each.status}

    def match(self, request: Request) -> Match:
        """Returns the route that a request fits best, or else the nearest one."""
        alike = (each for each in self.routes if each.request.method == request.method)
        on_path = ((route, route.request.read_path(request.path)) for route in alike)
        candidates = [(route, reading) for route, reading in on_path if reading]
        if not candidates:
            return Match(None, misfit=f"no route describes it; the nearest is {self._nearest(request).key}")
        # /auths/search is no /auths/{case_number}, even if the rest of the request is wrong for it.
        most_literals = max(reading.literals_met for _, reading in candidates)
        candidates = [each for each in candidates if each[1].literals_met == most_literals]
        if request.body.count(b",") > MAX_VALUES and "json" in request.media_type:
            return Match(
                candidates[0][0], misfit=f"its body has more than the limit of {MAX_VALUES:,} values"
            )
        for route, reading in candidates:
            route.request.read_rest(request, reading)
        route, reading = max(candidates, key=lambda each: (not each[1].differences, each[1].fit))
        problems = (*reading.differences, *_ambiguities(route, reading.values))
        return Match(route, reading, f"it doesn't fit {route.key}: {problems[0]}" if problems else None)

    def _nearest(self, request: Request) -> Route:
        path = request.path[:MAX_PATH_COMPARED]

        def nearness(route: Route) -> tuple[float, bool]:
            # A step that is a name fits whatever the request has there.
            steps = zip_longest(route.request.path.split("/"), path.split("/"), fillvalue="")
            filled = "/".join(asked if "{" in own and asked else own for own, asked in steps).rstrip("/")
            return difflib.SequenceMatcher(None, path, filled).ratio(), route.request.method == request.method

        return max(self.routes, key=nearness)

    def error(self, status: int, values: Values, *, keeps_status: bool = False) -> Reply:
        """Returns an error in the API's own shape. The file may change its status, unless that is kept."""
        pattern = self._errors.get(str(status), self._errors["default"])
        sent_status = status if keeps_status else pattern.status or status
        reply = pattern.fill({names.PROBLEMS: [{}]} | values | {"status": sent_status})
        return Reply(sent_status, reply.headers, reply.body, refused=True)

    def read(self, route: Route, reply: Reply) -> Answer:
        """Returns what a reply to this route says."""
        return route.replies.read(reply, self._errors_by_status)

    @property
    def is_for_approvals(self) -> bool:
        """Whether it leads to a person at the clinic, and not to a payer."""
        return any(each.operation in APPROVAL_OPERATIONS for each in self.routes)

    def routes_for(self, operation: str) -> list[Route]:
        return [each for each in self.routes if each.operation == operation]

    def first_route(self, operation: str) -> Route | None:
        """Returns the route with which an operation starts, as opposed to one that polls for its answer."""
        starting = (
            each
            for each in self.routes_for(operation)
            if operation in COMMITTING or "job_id" not in each.demands
        )
        return next(starting, None)

    def route_by(self, operation: str, ids: Values) -> Route | None:
        """Returns a route that finds its subject by one of these ids, and demands no other."""
        known = {name for name in CASE_IDS if ids.get(name)}
        for name in ("case_number", "job_id", "authorization_number"):
            for route in self.routes_for(operation):
                if name in known & route.carries and known.issuperset(route.demands.intersection(CASE_IDS)):
                    return route
        return None

    @cached_property
    def member_lookup(self) -> Route | None:
        """The route that lists a member's requests, for an agent that has none of their numbers."""
        lookups = (each for each in self.routes_for(PAYER_LOOKUP) if each.demands.isdisjoint(CASE_IDS))
        return next(lookups, None)

    @property
    def later_replies(self) -> list[Replies]:
        """What can give a request's decision after the reply to its submission."""
        lookups = (each.replies for each in self.routes_for(PAYER_LOOKUP))
        return [each for each in (*lookups, self.webhook) if each and each.gives_decisions]

    @property
    def case_replies(self) -> list[Replies]:
        """All that tells of a request's decision."""
        submits = (each.replies for each in self.routes_for(PAYER_SUBMIT))
        return [*(each for each in submits if each.gives_decisions), *self.later_replies]

    def says_what_it_wants(self, replies: Replies) -> bool:
        """Whether these replies tell a request that waits for a document from one in review."""
        words = replies.words.get("decision", {})
        has_own_word = not words or words.get(names.DOCUMENTS_WANTED) != words.get("pended")
        return "wanted_document" in replies.names or (
            has_own_word and replies.can_say(names.DOCUMENTS_WANTED)
        )

    @cached_property
    def tells_of_wanted_documents(self) -> bool:
        deciding = (each for each in self.case_replies if each.can_say("pended"))
        return all(map(self.says_what_it_wants, deciding))

    def can_confirm(self, operation: str) -> bool:
        """Whether a write whose reply was lost can be looked for, or sent again with no harm."""
        if any("idempotency_key" in each.carries for each in self.routes_for(operation)):
            return True
        if operation == PAYER_SUBMIT:
            return self.member_lookup is not None
        if operation == PAYER_ATTACH:
            lookups = [each.replies for each in self.routes_for(PAYER_LOOKUP)]
            return any(
                {"filename", "sha256"} & each.names or self.says_what_it_wants(each) for each in lookups
            )
        return True


def _ambiguities(route: Route, values: Values) -> Iterator[str]:
    """Yields what keeps a request that fits its pattern from having one meaning."""
    if route.operation in (PAYER_ATTACH, PAYER_CANCEL) and values.keys().isdisjoint(CASE_IDS):
        yield "it names no request"
    answers: Values = {}
    for row in values.get(names.ANSWERS, ()):
        if answers.setdefault(row.get("question", ""), row.get("answer")) != row.get("answer"):
            yield "it gives one question two answers"


def _errors(examples: Content, words: Content) -> Iterator[tuple[str, ReplyPattern]]:
    """Yields each error's pattern, after its status or `default`. One with no `status` of its own has 0."""
    vocabulary = Vocabulary(
        "an error", names.ERROR, {name: words[name] for name in words.keys() & {"status"}}
    )
    default = PLAIN_ERROR | examples.get("default", {})
    for key, example in {"default": {}, **examples}.items():
        if key != "default" and not (key.isdecimal() and 400 <= int(key) <= 599):
            raise PatternError(("errors", key), "write a status from 400 to 599, or `default`")
        yield key, ReplyPattern(default | example, vocabulary, ("errors", key), status=0)
