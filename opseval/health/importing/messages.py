"""Drafts the pattern of one message. It copies no value but a schema's own words, and those for decisions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opseval.health.importing import guessing
from opseval.health.importing.shapes import ELEMENT, Path, Shape, words_in
from opseval.health.systems.described.names import ERROR, OperationNames
from opseval.patterns.text import as_text
from opseval.patterns.vocabulary import Name

LEFT_OUT: Any = object()
MAX_STAND_IN_DEPTH = 6
# A request without one of these is no request, whatever its schema allows.
ESSENTIAL = ("member_id", "payer_id", "service_code", "units", "case_number", "content", "job_id")
STAND_INS = {"integer": 0, "number": 0, "boolean": False}
# To have one of these at all says something, so no stand-in may.
UNUSUAL = re.compile(r"errors?( result)?|warnings?|dependents?")
PERIODS = {
    r"[0-9]{8}-[0-9]{8}": "{start_date:%Y%m%d}-{end_date:%Y%m%d}",
    r"[0-9/]{10}-[0-9/]{10}": "{start_date:%m/%d/%Y}-{end_date:%m/%d/%Y}",
}


@dataclass(frozen=True)
class Guess:
    """A pattern that stands for a value, and that the user must confirm."""

    text: str


class MessageDraft:
    """The guesses for the values of a request or a reply, by their paths."""

    def __init__(self, parts: Mapping[str, Shape], names: Mapping[str, Name], *, is_request: bool) -> None:
        self.guesses: dict[Path, str] = {}
        self.words: dict[str, dict[str, list[Any]]] = {}
        self._parts = parts
        self._names = names
        self._is_request = is_request
        self._leaves = [each for part, shape in parts.items() for each in shape.leaves((part,))]
        if not is_request:
            self._leaves = [(path, shape) for path, shape in self._leaves if path[0] == "body"]

    def has(self, name: str) -> bool:
        return any(re.search(rf"\{{{name}\b", each) for each in self.guesses.values())

    def guess_decisions(self, operation: OperationNames) -> None:
        """Names the value that gives the decision. Any other that says the same is another spelling."""
        found = [
            (path, shape, guessing.decision_words(path, shape, operation.decisions))
            for path, shape in self._leaves
        ]
        has_examples = any(shape.is_seen for _, shape in self._leaves)
        found = [each for each in found if each[2] and (each[1].is_seen or not has_examples)]
        found.sort(
            key=lambda each: (
                each[0].count(ELEMENT),
                "status" not in words_in(" ".join(each[0])),
                -len(each[2]),
            )
        )
        if not found:
            likely = (
                each for each in self._leaves if re.search(r"(status|state|decision)$", words_in(each[0][-1]))
            )
            found = [(path, shape, {}) for path, shape in sorted(likely, key=lambda each: len(each[0]))[:1]]
        for path, _, words in found:
            is_of_a_line = path.count(ELEMENT) > found[0][0].count(ELEMENT) and "line_decision" in self._names
            name = "line_decision" if is_of_a_line else "decision"
            complete = guessing.completed_words(words, operation.needed_decisions)
            complete = {each: complete[each] for each in self._names[name].choices if each in complete}
            if self.words.setdefault(name, complete) != complete:
                name = f"{name}:{words_in(path[-1]).replace(' ', '_')}"
                self.words.setdefault(name, complete)
            self.guesses[path] = f"{{{name}}}"

    def guess_values(self) -> None:
        """Names each other value. A name goes to its likeliest value, and a reply may repeat an id."""
        ranked = []
        for path, shape in self._leaves:
            if path in self.guesses:
                continue
            is_file = shape.hint.startswith("binary") or any(isinstance(each, bytes) for each in shape.values)
            found = (
                (0, "content")
                if is_file and "content" in self._names
                else guessing.name_of(path, self._names)
            )
            if found:
                ranked.append(((not shape.is_seen, found[0], len(path)), found[1], path, shape))
            elif "start_date" in self._names and shape.values:
                example = as_text(shape.values[0])
                for period in (each for looks, each in PERIODS.items() if re.fullmatch(looks, example)):
                    self.guesses[path] = period
        dates = (
            guessing.date_format(shape, None)
            for _, name, _, shape in ranked
            if self._names[name].kind == "date"
        )
        usual_date = next((each for each in dates if each is not None), "")
        for _, name, path, shape in sorted(ranked, key=lambda each: each[0]):
            may_repeat = (
                not self._is_request and shape.is_seen and name in ("member_id", "payer_id", "provider_npi")
            )
            spec = guessing.format_of(name, self._names[name].kind, path, shape, usual_date)
            if spec is not None and (may_repeat or not self.has(name)):
                is_optional = self._is_request and not (
                    shape.is_required or name in ESSENTIAL or self._names[name].is_optional
                )
                self.guesses[path] = f"{{{name}{':' if spec else ''}{spec}{'?' if is_optional else ''}}}"
                self._guess_gender_words(name, shape)

    def guess_answers(self) -> None:
        """Names an object of clinical answers, whose keys are the policy's to choose."""
        level: list[tuple[Path, Shape]] = [((part,), shape) for part, shape in self._parts.items()]
        while level and not self.has("answer"):
            for path, shape in level:
                if shape.type == "object" and re.search(
                    r"answers|questionnaire|clinical", words_in(path[-1])
                ):
                    self.guesses = {at: each for at, each in self.guesses.items() if at[: len(path)] != path}
                    self.guesses[path] = "{answers}"
                    return
            level = [((*path, key), each) for path, shape in level for key, each in shape.members.items()]

    def pattern(self, depth: int = MAX_STAND_IN_DEPTH) -> dict[str, Any]:
        """Returns the message by part. A reply keeps its shape to this depth, with stand-ins."""
        drafted = {}
        for part, shape in self._parts.items():
            keeps_shape = not self._is_request and part == "body"
            drafted[part] = self._drafted((part,), shape, depth if keeps_shape else -1, shape.is_seen)
        return {part: each for part, each in drafted.items() if each is not LEFT_OUT and (each or each == [])}

    def _drafted(self, path: Path, shape: Shape, depth: int, has_examples: bool) -> Any:
        if path in self.guesses:
            return Guess(self.guesses[path])
        has_guess = any(each[: len(path)] == path for each in self.guesses)
        is_shown = depth >= 0 and (shape.is_seen or shape.is_required or not has_examples)
        if not (has_guess or is_shown):
            return _any(shape) if self._is_request and shape.is_required and path[-1] != ELEMENT else LEFT_OUT
        if not has_guess and self._names is not ERROR and UNUSUAL.fullmatch(words_in(path[-1])):
            return [] if shape.type == "array" else LEFT_OUT
        if shape.type not in ("object", "array"):
            return _stand_in(shape)
        drafted = {
            key: self._drafted((*path, key), each, depth - 1, has_examples)
            for key, each in shape.members.items()
        }
        kept = {key: each for key, each in drafted.items() if each is not LEFT_OUT}
        return list(kept.values()) if shape.type == "array" else kept

    def _guess_gender_words(self, name: str, shape: Shape) -> None:
        if name == "gender" and {"M", "F"} & {*shape.values, *shape.choices}:
            self.words["gender"] = {"female": ["F"], "male": ["M"]}


def _any(shape: Shape) -> Any:
    """Returns the pattern of a value that a request must have, and whose meaning is unknown."""
    if shape.type in ("object", "array"):
        return LEFT_OUT
    listed = [each for each in (*shape.values, *shape.choices) if each in shape.choices]
    example = re.sub(r"[{}?]", "", as_text(listed[0])) if listed else ""
    return f"{{any:{example}}}" if example else "{any}"


def _stand_in(shape: Shape) -> Any:
    """Returns a value of the same type and format, which is nobody's."""
    listed = [each for each in (*shape.values, *shape.choices) if each in shape.choices]
    if listed:
        return listed[0].replace("{", "{{").replace("}", "}}") if isinstance(listed[0], str) else listed[0]
    if shape.type != "string":
        return STAND_INS.get(shape.type)
    example = as_text(shape.values[0]) if shape.values else ""
    if re.fullmatch(r"(19|20)[0-9]{2}[01][0-9][0-3][0-9]", example):
        return "{now:%Y%m%d}"
    if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", example) or shape.hint.startswith("date"):
        return "{now}" if "T" in example or shape.hint.startswith("date-time") else "{now:%Y-%m-%d}"
    return re.sub("[0-9]", "0", example) if re.fullmatch(r"[0-9.]+", example) else "example"
