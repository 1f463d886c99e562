"""What a pattern found in a message."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Values = dict[str, Any]  # by name. A group's name has a list of rows, each of which is Values too.


class Difference(NamedTuple):
    """A place where a message is not as its pattern has it."""

    place: str
    problem: str
    kind: Literal["missing", "literal", "unreadable"]

    def __str__(self) -> str:
        return f"{self.place} {self.problem}"


class NamedField(NamedTuple):
    """A value that stood in the place of a name."""

    place: str
    name: str
    value: Any


@dataclass
class Reading:
    """The values in a message, where it differs from its pattern, and what the pattern leaves out."""

    values: Values = field(default_factory=dict)
    fields: list[NamedField] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    others: list[tuple[str, Any]] = field(default_factory=list)  # each place, with its data
    passed_over: list[NamedField] = field(default_factory=list)  # in elements as like as the one read
    literal_places: list[str] = field(default_factory=list)  # of those that were met

    @property
    def literals_met(self) -> int:
        return len(self.literal_places)

    @property
    def literals_missed(self) -> int:
        return sum(each.kind == "literal" for each in self.differences)

    @property
    def fit(self) -> tuple[int, int]:
        """A measure by which the nearest of several patterns, or of several elements, is the greatest."""
        return self.literals_met - self.literals_missed, len(self.fields) - len(self.differences)

    def note(self, place: str, name: str, value: Any) -> None:
        """Adds a value. A name that stands in two places must have the same value in both."""
        if self.values.setdefault(name, value) != value:
            first = next((each.place for each in self.fields if each.name == name), name)
            self.differences.append(Difference(place, f"should be the same as {first}", "literal"))
        self.fields.append(NamedField(place, name, value))

    def add(self, part: "Reading", *, is_row: bool = False) -> None:
        """Adds the reading of a part of the message. A row's values stay its own."""
        if is_row:
            self.fields += part.fields
        else:
            for each in part.fields:
                if each.name in part.values:
                    self.note(*each)
                else:
                    self.fields.append(each)
            self.values = part.values | self.values
        self.differences += part.differences
        self.others += part.others
        self.passed_over += part.passed_over
        self.literal_places += part.literal_places
