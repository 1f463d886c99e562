"""JSON data with names in it. A list's element stands for each element that is like it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from opseval.patterns.reading import Difference, NamedField, Reading, Values
from opseval.patterns.text import Placeholder, TextPattern, as_text
from opseval.patterns.vocabulary import ANY, PatternError, Place, Vocabulary

MAX_ELEMENTS = 1000
OR_NULL = " or null"  # at the end of a key
LEFT_OUT: Any = object()  # what an optional part with no value is filled with


class Pattern(ABC):
    """A part of a message."""

    placeholders: Sequence[Placeholder] = ()
    groups: frozenset[str] = frozenset()  # those of its lists

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.placeholders}

    @cached_property
    def is_optional(self) -> bool:
        """Whether it may be absent, since all that it carries is optional."""
        return bool(self.placeholders) and all(each.is_optional for each in self.placeholders)

    @abstractmethod
    def fill(self, values: Mapping[str, Any]) -> Any:
        """Returns its data with these values in it, or LEFT_OUT."""

    def read(self, data: Any, place: str, reading: Reading) -> None:
        """Adds what it finds in the data at this place to a reading."""
        if data is None or (data == "" and self.placeholders):
            if not self.is_optional:
                self._read_absent(place, reading)
        else:
            self._read_present(data, place, reading)

    def _read_absent(self, place: str, reading: Reading) -> None:
        reading.differences.append(Difference(place, "is missing", "missing"))

    @abstractmethod
    def _read_present(self, data: Any, place: str, reading: Reading) -> None: ...


class Literal(Pattern):
    """A value with no name in it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def fill(self, values: Mapping[str, Any]) -> Any:
        return self.value

    def _read_absent(self, place: str, reading: Reading) -> None:
        if self.value not in (None, ""):
            super()._read_absent(place, reading)

    def _read_present(self, data: Any, place: str, reading: Reading) -> None:
        if data == self.value or as_text(data) == as_text(self.value):
            reading.literal_places.append(place)
        else:
            reading.differences.append(Difference(place, f"should be {json.dumps(self.value)}", "literal"))


class Text(Pattern):
    """A value with names in it."""

    def __init__(self, text: TextPattern) -> None:
        self.text = text
        self.placeholders = text.placeholders

    def fill(self, values: Mapping[str, Any]) -> Any:
        filled = self.text.fill(values)
        return LEFT_OUT if filled is None and self.is_optional else filled

    def _read_present(self, data: Any, place: str, reading: Reading) -> None:
        pieces = self.text.split(data)
        if pieces is None:
            reading.differences.append(Difference(place, f"should look like {self.text.source}", "literal"))
        else:
            self.read_pieces(pieces, place, reading)

    def read_pieces(self, pieces: Sequence[Any], place: str, reading: Reading) -> None:
        """Adds what stands in the place of each placeholder to a reading."""
        for placeholder, piece in zip(self.placeholders, pieces, strict=True):
            if not placeholder.is_read:
                reading.fields.append(NamedField(place, ANY, piece))
            elif piece == "":
                if not placeholder.is_optional:
                    reading.differences.append(Difference(place, f"lacks {{{placeholder.name}}}", "missing"))
            else:
                try:
                    reading.note(place, placeholder.name, placeholder.read(piece))
                except ValueError as error:
                    reading.differences.append(Difference(place, str(error), "unreadable"))


class Object(Pattern):
    """An object. The keys that it omits are set apart, unread."""

    def __init__(self, members: Mapping[str, Pattern]) -> None:
        self.members = members
        self.placeholders = [each for member in members.values() for each in member.placeholders]
        self.groups = frozenset(group for member in members.values() for group in member.groups)

    def fill(self, values: Mapping[str, Any]) -> Any:
        filled = {key: member.fill(values) for key, member in self.members.items()}
        carrying = (filled[key] for key, member in self.members.items() if member.placeholders)
        if self.is_optional and all(each is LEFT_OUT for each in carrying):
            return LEFT_OUT
        return {key: each for key, each in filled.items() if each is not LEFT_OUT}

    def fill_whole(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Returns its data, even if all that it carries is left out."""
        filled = ((key, member.fill(values)) for key, member in self.members.items())
        return {key: each for key, each in filled if each is not LEFT_OUT}

    def _read_absent(self, place: str, reading: Reading) -> None:
        if self.members:
            super()._read_absent(place, reading)

    def _read_present(self, data: Any, place: str, reading: Reading) -> None:
        if not isinstance(data, Mapping):
            reading.differences.append(Difference(place, "should be an object", "literal"))
            return
        for key, member in self.members.items():
            member.read(data.get(key), f"{place}.{key}", reading)
        reading.others += ((f"{place}.{key}", each) for key, each in data.items() if key not in self.members)


class OrNull(Pattern):
    """A part that is null when none of its names has a value."""

    is_optional = True

    def __init__(self, part: Pattern) -> None:
        self.part = part
        self.placeholders = part.placeholders
        self.groups = part.groups

    def fill(self, values: Mapping[str, Any]) -> Any:
        has_value = any(values.get(each) not in (None, []) for each in self.names | self.groups)
        return self.part.fill(values) if has_value else None

    def _read_present(self, data: Any, place: str, reading: Reading) -> None:
        self.part.read(data, place, reading)


class List(Pattern):
    """A list. An element with a group stands for each of that group's rows, and any other for one element."""

    def __init__(self, elements: Sequence[tuple[Pattern, str | None]], *, is_shared: bool) -> None:
        self.elements = elements  # each with its group
        self.is_shared = is_shared
        self.placeholders = [each for element, _ in elements for each in element.placeholders]
        self.groups = frozenset(
            each for element, group in elements for each in (group, *element.groups) if each
        )

    def fill(self, values: Mapping[str, Any]) -> Any:
        filled: list[Any] = []
        for element, group in self.elements:
            rows: Sequence[Values] = values.get(group, ()) if group else [{}]
            filled += (element.fill({**values, **row}) for row in rows)
        kept = [each for each in filled if each is not LEFT_OUT and each is not None]
        return LEFT_OUT if self.is_optional and not kept else kept

    def _read_absent(self, place: str, reading: Reading) -> None:
        if self.elements:
            super()._read_absent(place, reading)

    def _read_present(self, data: Any, place: str, reading: Reading) -> None:
        if not isinstance(data, list) or len(data) > MAX_ELEMENTS:
            problem = f"should be a list of up to {MAX_ELEMENTS:,} elements"
            reading.differences.append(Difference(place, problem, "unreadable"))
            return
        unread = dict(enumerate(data))
        for element, group in self.elements:
            readings = {index: _read(element, each, f"{place}[{index}]") for index, each in unread.items()}
            chosen = self._chosen(readings, group)
            for index in chosen:
                del unread[index]
                reading.add(readings[index], is_row=group is not None)
            if group:
                reading.values.setdefault(group, []).extend(readings[index].values for index in chosen)
            for index in unread if chosen and not group else ():
                if readings[index].fit == readings[chosen[0]].fit:
                    reading.passed_over += readings[index].fields
            if not chosen and not element.is_optional:
                reading.differences.append(Difference(f"{place}[{len(data)}]", "is missing", "missing"))
        reading.others += ((place, each) for each in unread.values())

    def _chosen(self, readings: Mapping[int, Reading], group: str | None) -> list[int]:
        """Returns the indexes of the elements that one of its own stands for."""
        if group and len(self.elements) == 1:
            return list(readings)
        alike = [index for index, each in readings.items() if not each.literals_missed]
        if group:
            return alike
        if self.is_shared:
            fitting = [
                index for index in reversed(alike) if readings[index].fields or readings[index].literals_met
            ]
            return [max(fitting, key=lambda index: readings[index].literals_met)] if fitting else []
        # Beside others, an element is told by its literals. With none that fits, it takes nobody else's.
        candidates = alike if alike or len(self.elements) > 1 else list(readings)
        return [max(candidates, key=lambda index: readings[index].fit)] if candidates else []


def pattern_of(
    example: Any, vocabulary: Vocabulary, at: Place, within: frozenset[str] = frozenset()
) -> Pattern:
    """Returns the pattern of some JSON. `within` are the groups of the lists around it."""
    if isinstance(example, str):
        text = TextPattern(example, vocabulary, at)
        return Text(text) if text.placeholders else Literal(text.literals[0])
    if isinstance(example, Mapping):
        _refuse_unquoted(example, vocabulary, at)
        members = {}
        for key, each in example.items():
            member = pattern_of(each, vocabulary, (*at, key), within)
            members[key.removesuffix(OR_NULL)] = OrNull(member) if key.endswith(OR_NULL) else member
        return Object(members)
    if isinstance(example, list):
        elements = [_element(each, vocabulary, (*at, index), within) for index, each in enumerate(example)]
        return List(elements, is_shared=vocabulary.shares_lists)
    return Literal(example)


def _element(
    example: Any, vocabulary: Vocabulary, at: Place, within: frozenset[str]
) -> tuple[Pattern, str | None]:
    """Returns a list's element with its group: the first in the vocabulary that no outer list has taken."""
    names = _names_in(example, vocabulary, at)
    groups = (each.group for name, each in vocabulary.names.items() if name in names)
    group = next((each for each in groups if each and each not in within), None)
    return pattern_of(example, vocabulary, at, within | {group} if group else within), group


def _names_in(example: Any, vocabulary: Vocabulary, at: Place) -> set[str]:
    if isinstance(example, str):
        return {each.name for each in TextPattern(example, vocabulary, at).placeholders}
    if isinstance(example, Mapping | list):
        steps = example.items() if isinstance(example, Mapping) else enumerate(example)
        return {name for step, each in steps for name in _names_in(each, vocabulary, (*at, step))}
    return set()


def _refuse_unquoted(example: Mapping[str, Any], vocabulary: Vocabulary, at: Place) -> None:
    """Raises a PatternError for a placeholder with no quotes, which YAML reads as an object."""
    if list(example.values()) == [None]:
        (key,) = example
        if key.partition(":")[0].rstrip("?") in vocabulary:
            raise PatternError(at, f'put the name in quotes, as in "{{{key}}}"')


def _read(pattern: Pattern, data: Any, place: str) -> Reading:
    reading = Reading()
    pattern.read(data, place, reading)
    return reading
