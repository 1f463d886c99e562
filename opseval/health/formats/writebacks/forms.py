"""One form in which a team records a result: its patterns, and what they find in a note or a resource."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from opseval.core.errors import suggestion
from opseval.core.http import parse_json
from opseval.core.models import Frozen
from opseval.health.formats.fhir import definitions
from opseval.health.formats.writebacks import names
from opseval.health.formats.writebacks.lines import LinePattern
from opseval.patterns.data import Object, pattern_of
from opseval.patterns.file_types import Example, Words
from opseval.patterns.reading import NamedField, Reading
from opseval.patterns.text import as_text
from opseval.patterns.vocabulary import PatternError, Vocabulary

Kind = Literal["note", "create", "task", "order"]
KINDS: tuple[Kind, ...] = ("note", "create", "task", "order")
ORDER_TYPES = ("MedicationRequest", "ServiceRequest", "DeviceRequest")
ROOT = "it"  # the place of a whole resource or document


# One form, as a scenario's file gives it.
class OwnForm(Frozen):
    note: str | dict[str, Example] | None = Field(None, min_length=1)
    create: dict[str, Example] | None = None
    task: dict[str, Example] | None = None
    order: dict[str, Example] | None = None
    words: Words = Field({})

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(getattr(self, each) is not None for each in KINDS) != 1:
            raise ValueError(f"give one of {', '.join(KINDS)}")
        types = sorted(definitions.resource_types())
        if self.create is not None and self.create.get("resourceType") not in types:
            raise ValueError(
                f"give its resourceType; {suggestion(str(self.create.get('resourceType')), types)}"
            )
        if self.create:
            _refuse_unknown_elements(self.create, [str(self.create["resourceType"])])
        _refuse_unknown_elements(self.task, ["Task"])
        _refuse_unknown_elements(self.order, ORDER_TYPES)
        for name in self.words.keys() - names.NAMES.keys():
            raise ValueError(f"words: no pattern has the name {name!r}; {suggestion(name, names.NAMES)}")
        for decision in self.words.get("decision", {}).keys() - set(names.DECISIONS):
            hint = suggestion(decision, names.DECISIONS)
            raise ValueError(
                f"words: {decision!r} is unknown; put opseval's decision first, then yours; {hint}"
            )
        try:
            has_result = bool(self.patterns.results)
        except PatternError as error:
            raise ValueError(f"{'.'.join(map(str, error.at))}: {error}") from None
        if self.note and not has_result:
            raise ValueError("it records no result; put a name such as {decision} in it")
        return self

    @property
    def patterns(self) -> "FormPatterns":
        return patterns_in(self.model_dump_json(exclude_defaults=True))


def _refuse_unknown_elements(example: Any, structures: Sequence[str]) -> None:
    """Raises a ValueError for a key that none of these FHIR structures has, since no agent could write it."""
    if isinstance(example, list):
        for each in example:
            _refuse_unknown_elements(each, structures)
    if not isinstance(example, dict):
        return
    known = {key: each for name in structures for key, each in definitions.elements(name).items()}
    for key, inner in example.items():
        if key == "resourceType" or key.startswith("_"):
            continue
        if key not in known:
            raise ValueError(f"{' or '.join(structures)} has no element {key!r}; {suggestion(key, known)}")
        types = {
            definitions.elements(name)[key].type for name in structures if key in definitions.elements(name)
        }
        if all(definitions.is_structure(each) and each != "Resource" for each in types):
            _refuse_unknown_elements(inner, sorted(types))


@dataclass(frozen=True)
class Found:
    """What a form's patterns found in one note or resource."""

    fields: tuple[NamedField, ...]
    rest: Any  # the lines or the JSON that they leave out
    taken: Any = None  # the JSON that they account for
    problem: str | None = None  # the first way in which it is not as the form has it
    is_repeated: bool = False  # whether a list has the same result twice

    def value(self, name: str) -> Any:
        return next((each.value for each in reversed(self.fields) if each.name == name), None)


class FormPatterns:
    """The patterns of one form. Making them raises a PatternError for a mistake."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self.kind: Kind = next(each for each in KINDS if each in content)
        self.example = content[self.kind]
        own_words = content.get("words", {})
        decisions = own_words.get("decision", {})
        # A decision that the team has no word for is written as opseval spells it.
        self._words = decisions | {
            each: list(dict.fromkeys((each, each.replace("-", " "))))
            for each in names.DECISIONS
            if each not in decisions
        }
        vocabulary = Vocabulary(
            "a writeback", names.NAMES, own_words | {"decision": self._words}, shares_lists=True
        )
        self._lines: list[LinePattern] = []
        self._data = Object({})
        if isinstance(self.example, str):
            lines = filter(None, map(_single_spaced, self.example.splitlines()))
            self._lines = [LinePattern(each, vocabulary, (self.kind,)) for each in lines]
        else:
            self._data = pattern_of(self.example, vocabulary, (self.kind,))  # type: ignore[assignment]
        self.names = self._data.names.union(*(each.names for each in self._lines))
        self.results = [each for each in names.RESULTS if each in self.names]

    @property
    def resource_type(self) -> str | None:
        """The type that it creates."""
        return self.example["resourceType"] if self.kind == "create" else None

    @property
    def place(self) -> str:
        """What a finding calls the thing that has it."""
        return {"note": "the note", "task": "the Task", "order": "the order"}.get(
            self.kind, f"the {self.resource_type}"
        )

    def spelt_like(self, decision: str) -> list[str]:
        """Returns the decisions that share a word with this one."""
        own = {as_text(each).casefold() for each in self._words[decision]}
        return [
            name for name, words in self._words.items() if own & {as_text(each).casefold() for each in words}
        ]

    def in_note(self, text: str) -> Found | None:
        """Returns what it finds in a note's text, or None if the note has no result in this form."""
        if not self._lines:
            with suppress(ValueError):
                return self.in_data(parse_json(text.encode(errors="replace")))
            return None
        fields: list[NamedField] = []
        rest = []
        for line in text.splitlines():
            readings = [
                each for pattern in self._lines if (each := pattern.read(_single_spaced(line))) is not None
            ]
            if readings:
                fields += max(readings, key=lambda each: len(each))
            else:
                rest.append(line)
        return _if_it_has_a_result(Found(tuple(fields), "\n".join(rest)))

    def in_data(self, data: Any) -> Found | None:
        """Returns what it finds in a resource or in JSON, or None if that has no result in this form."""
        reading = Reading()
        self._data.read(data, ROOT, reading)
        places = {*reading.literal_places, *(each.place for each in reading.fields)}
        taken, rest = _split(data, ROOT, places)
        problem = next((str(each).removeprefix(f"{ROOT}.") for each in reading.differences), None)
        results = {(each.name, as_text(each.value)) for each in reading.fields if each.name in names.RESULTS}
        again = {
            (each.name, as_text(each.value)) for each in reading.passed_over if each.name in names.RESULTS
        }
        found = Found(tuple(reading.fields), rest or {}, taken or {}, problem)
        if not self.results:
            return found
        return _if_it_has_a_result(replace(found, is_repeated=bool(again) and again <= results))

    def fill(self, values: Mapping[str, Any]) -> Any:
        """Returns the text of its note, or the JSON of its resource or of its elements."""
        if self._lines:
            return "\n".join(self._filled_lines(values))
        filled = self._data.fill_whole(values)
        return json.dumps(filled) if self.kind == "note" else filled

    def _filled_lines(self, values: Mapping[str, Any]) -> Iterator[str]:
        """Yields each line that has something new to say."""
        said: set[str] = set()
        for line in self._lines:
            new = {each for each in line.names - said if values.get(each) is not None}
            if new or not line.names:
                yield line.fill(values)
            said |= new


@lru_cache(maxsize=64)
def patterns_in(content: str) -> FormPatterns:
    """Returns the patterns of a form that is given as JSON."""
    return FormPatterns(json.loads(content))


def _single_spaced(line: str) -> str:
    return " ".join(line.split())


def _if_it_has_a_result(found: Found) -> Found | None:
    return found if any(each.name in names.RESULTS for each in found.fields) else None


def _split(data: Any, place: str, places: set[str]) -> tuple[Any, Any]:
    """Returns the part of some JSON that is at these places, and the rest. An empty part is None."""
    if isinstance(data, dict):
        parts = {key: _split(each, f"{place}.{key}", places) for key, each in data.items()}
        sides = [
            {key: each[side] for key, each in parts.items() if each[side] is not None} for side in (0, 1)
        ]
        return sides[0] or None, sides[1] or None
    if isinstance(data, list):
        elements = [_split(each, f"{place}[{index}]", places) for index, each in enumerate(data)]
        lists = [[each[side] for each in elements if each[side] is not None] for side in (0, 1)]
        return lists[0] or None, lists[1] or None
    return (data, None) if place in places else (None, data)
