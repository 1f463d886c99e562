"""One route of a described API: its request, its replies and its words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opseval.core.errors import suggestion
from opseval.core.http import Reply
from opseval.health.systems.described import names
from opseval.health.systems.described.names import NOT_FOUND, OPERATION_NAMES, PROCESSING, RESULTS
from opseval.patterns.messages import ReplyPattern, RequestPattern
from opseval.patterns.reading import Reading, Values
from opseval.patterns.vocabulary import PatternError, Place, Vocabulary, Word

Content = Mapping[str, Any]  # a part of a file, as JSON data
ROUTE_KEY = re.compile(
    r"(?P<method>GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\s+(?P<target>/\S*)(\s+\(.*\))?", re.I
)


@dataclass(frozen=True)
class Answer:
    """What a reply says."""

    values: Values
    names: set[str]  # those of the pattern that it fits, and so all that it could have said
    is_failure: bool = False
    problem: str | None = None  # why a reply that claims success can't be read

    @property
    def results(self) -> list[Values]:
        """The values of each request, coverage or claim that it tells of."""
        shared = {name: each for name, each in self.values.items() if name != RESULTS}
        return [] if self.is_failure else [shared | row for row in self.values.get(RESULTS, [{}])]


class Replies:
    """The replies that one operation can have, by outcome. The usual one is under None."""

    def __init__(self, operation: str | None, content: Content, file_words: Content, at: Place) -> None:
        self.operation = operation
        self.words = _words(operation, file_words, content.get("words", {}), at)
        vocabulary = self._vocabulary()
        self.by_outcome: dict[str | None, ReplyPattern] = {
            None: ReplyPattern(content.get("reply", {}), vocabulary, (*at, "reply"))
        }
        outcomes = (*OPERATION_NAMES[operation].decisions, PROCESSING) if operation else ()
        for outcome, example in content.get("replies", {}).items():
            place = (*at, "replies", outcome)
            if outcome not in outcomes:
                hint = suggestion(outcome, outcomes) if outcomes else "give the route an `operation`"
                raise PatternError(place, f"the route has no such outcome; {hint}")
            self.by_outcome[outcome] = ReplyPattern(example, vocabulary, place, self.by_outcome[None].status)
        self.names = {name for each in self.by_outcome.values() for name in each.names}

    def _vocabulary(self) -> Vocabulary:
        if self.operation is None:
            return Vocabulary("a fixed reply", names.IN_A_FIXED_ROUTE, self.words, takes_any_name=True)
        return Vocabulary(
            f"a reply to {self.operation}", OPERATION_NAMES[self.operation].in_reply, self.words
        )

    @property
    def gives_decisions(self) -> bool:
        return "decision" in self.names or bool(self.by_outcome.keys() - {None, PROCESSING, NOT_FOUND})

    def can_say(self, decision: str) -> bool:
        """Whether it has a word, or a reply, for this very decision."""
        has_word = "decision" in self.names and decision in self.words.get("decision", (decision,))
        return has_word or decision in self.by_outcome

    def nearest(self, decision: str) -> str:
        """Returns the decision that it says in the place of this one."""
        return next(filter(self.can_say, (decision, *names.NEAREST_DECISIONS.get(decision, ()))), decision)

    def fill(self, outcome: str | None, values: Values) -> Reply:
        """Returns the reply for an outcome."""
        said = self.nearest(outcome) if outcome else None
        pattern = self.by_outcome.get(said)
        for similar in names.NEAREST_DECISIONS.get(said or "", ()):
            if (
                pattern is None
                and similar in self.by_outcome
                and "decision" in self.by_outcome[similar].names
            ):
                pattern = self.by_outcome[similar]
        rows = [self._as_said(row) for row in values.get(RESULTS, ())]
        return (pattern or self.by_outcome[None]).fill(self._as_said(values) | {RESULTS: rows})

    def _as_said(self, values: Values) -> Values:
        return values | {"decision": self.nearest(values["decision"])} if values.get("decision") else values

    def read(self, reply: Reply, errors: Mapping[int, ReplyPattern]) -> Answer:
        """Returns what a reply says. `errors` has the API's error for each status that one is sent with."""
        candidates = [(key, each) for key, each in self.by_outcome.items() if each.status == reply.status]
        if not candidates and reply.status < 400:
            candidates = [(key, each) for key, each in self.by_outcome.items() if each.status < 400]
        if candidates and reply.status in errors:
            candidates.append(("error", errors[reply.status]))
        if not candidates:
            is_unknown = reply.status == 404 and NOT_FOUND in _decisions_of(self.operation)
            return (
                Answer({"decision": NOT_FOUND}, set()) if is_unknown else Answer({}, set(), is_failure=True)
            )
        readings = [(key, each, each.read(reply.headers, reply.body)) for key, each in candidates]
        outcome, pattern, reading = max(readings, key=lambda each: _likelihood(each[0], each[2]))
        if outcome == "error":
            return Answer(reading.values, pattern.names, is_failure=True)
        values = reading.values
        is_listing = pattern.body is not None and RESULTS in pattern.body.pattern.groups
        if is_listing and RESULTS not in values and not any(_has_rows(data) for _, data in reading.others):
            values[RESULTS] = []  # some APIs give null for an empty list, or leave it out
        if outcome not in (None, PROCESSING):
            values = {"decision": outcome} | values
        elif values.get(RESULTS) == [] and NOT_FOUND in _decisions_of(self.operation):
            values = {"decision": NOT_FOUND}
        problem = next(_problems(reading, pattern), None) if outcome is None else None
        return Answer(values, pattern.names, problem=problem)


class Route:
    """A method and a path, with what its requests mean."""

    def __init__(self, key: str, content: Content, file_words: Content) -> None:
        self.key = key
        self.at: Place = ("routes", key)
        parts = ROUTE_KEY.fullmatch(key.strip())
        if not parts:
            raise PatternError(self.at, "write a method and a path, as in `POST /v2/auths`")
        self.operation: str | None = content.get("operation")
        if self.operation is not None and self.operation not in OPERATION_NAMES:
            problem = f"a route can't be {self.operation!r}; {suggestion(self.operation, OPERATION_NAMES)}"
            raise PatternError((*self.at, "operation"), problem)
        self.replies = Replies(self.operation, content, file_words, self.at)
        words = self.replies.words
        vocabulary = Vocabulary("a request", names.IN_A_FIXED_ROUTE, words, takes_any_name=True)
        if self.operation:
            vocabulary = Vocabulary(
                f"a request for {self.operation}", OPERATION_NAMES[self.operation].in_request, words
            )
        self.request = RequestPattern(
            parts["method"].upper(), parts["target"], content.get("request", {}), vocabulary, self.at
        )
        self.carries = self.request.names
        self.demands = {each.name for each in self.request.placeholders if not each.is_optional}
        self.page_size: int = content.get("page_size", 2)
        self.first_page: int = content.get("first_page", 1)

    def carries_answer(self, question: str) -> bool:
        return not self.carries.isdisjoint(("answers", "answer", f"answers.{question}"))


def _decisions_of(operation: str | None) -> tuple[str, ...]:
    return OPERATION_NAMES[operation].decisions if operation else ()


def _words(
    operation: str | None, file_words: Content, own_words: Content, at: Place
) -> dict[str, dict[str, tuple[Word, ...]]]:
    """Returns a route's words by name. Of the decisions it has only its operation's, in their order."""
    words = {
        name: {
            value: tuple(each)
            for value, each in {**file_words.get(name, {}), **own_words.get(name, {})}.items()
        }
        for name in {*file_words, *own_words}
    }
    decisions = _decisions_of(operation)
    own_decisions = own_words.get("decision", {})
    for decision in own_decisions.keys() - set(decisions):
        problem = f"the route has no such decision; {suggestion(decision, decisions)}"
        raise PatternError((*at, "words", "decision", decision), problem)
    given = words.pop("decision", {})
    # `denied` alone doesn't tell whose words the file's are, but `approved` or `paid` does.
    if decisions and decisions[0] not in file_words.get("decision", {}):
        given = {each: given[each] for each in own_decisions}
    if decisions and given:
        words["decision"] = {each: given[each] for each in decisions if each in given}
        of_lines = {each: given[each] for each in ("paid", "denied", "pending") if each in given}
        words.setdefault("line_decision", of_lines)
    for spelling in (each for name, each in words.items() if name.startswith("decision:")):
        for decision, nearest in names.NEAREST_DECISIONS.items():
            for each in filter(spelling.get, nearest):
                spelling.setdefault(decision, spelling[each])
    return words


def _likelihood(outcome: str | None, reading: Reading) -> tuple[bool, bool, bool, tuple[int, int]]:
    """Returns a measure by which the pattern that a reply was made from is the greatest."""
    has_decision = any(each.name == "decision" for each in reading.fields)
    has_own_literals = outcome is not None and reading.literals_met > 0 and not reading.literals_missed
    return has_decision, has_own_literals, not reading.differences, reading.fit


def _problems(reading: Reading, pattern: ReplyPattern) -> Iterator[str]:
    """Yields what keeps a reply from being understood. Any value but its decision may be absent."""
    yield from (str(each) for each in reading.differences if each.kind == "unreadable")
    decision = reading.values.get("decision")
    if any(each.name == "decision" and each.value != decision for each in reading.passed_over):
        yield "a list in it has several decisions; give its element a literal that tells the right one"
    is_demanded = any(each.name == "decision" and not each.is_optional for each in pattern.placeholders)
    rows = reading.values.get(RESULTS, [{}])
    if is_demanded and any("decision" not in reading.values | row for row in rows):
        first = next((f": {each}" for each in reading.differences if each.kind == "missing"), "")
        yield f"it has no {{decision}}{first}"


def _has_rows(data: Any) -> bool:
    """Whether there is a list with an element anywhere in some JSON."""
    if isinstance(data, dict):
        return any(map(_has_rows, data.values()))
    return isinstance(data, list) and bool(data)
