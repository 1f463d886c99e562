"""The names that a pattern may have, and what each holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from opseval.core.errors import OpsevalError, suggestion

Place = tuple[str | int, ...]
Word = str | int | float | bool
ANY = "any"  # stands for a value that is the sender's own to choose


class PatternError(OpsevalError):
    """A mistake in a pattern, with its place in the file."""

    def __init__(self, at: Place, message: str) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True)
class Name:
    """What one name holds. A date is ISO text, and `data` is any JSON."""

    kind: Literal["text", "date", "number", "bytes", "data"] = "text"
    group: str | None = None  # a list that has this name has one element for each row of this group
    is_optional: bool = False
    choices: tuple[str, ...] = ()  # if it can only be one of these
    stands_alone: bool = False  # whether no other letter may touch it, since it is copied from there whole


@dataclass(frozen=True)
class Vocabulary:
    """The names of one message. A name such as `answers.*` stands for any that starts so."""

    message: str  # such as "a request for payer.submit"
    names: Mapping[str, Name]
    words: Mapping[str, Mapping[str, tuple[Word, ...]]] = field(default_factory=dict)  # by name and value
    takes_any_name: bool = False
    shares_lists: bool = False  # whether others add to its lists too. An element is then the last like it.

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def look_up(self, name: str, at: Place) -> Name:
        """Returns what a name holds. Raises a PatternError if the message has no such name."""
        found = self._find(name)
        if found:
            return found
        if self.takes_any_name:
            return Name("data")
        known = [each.replace("*", "NAME") for each in self.names]
        raise PatternError(at, f"{self.message} has no {{{name}}}; {suggestion(name, known)}")

    def _find(self, name: str) -> Name | None:
        if name == ANY:
            return Name("data")
        family, dot, _ = name.partition(".")
        return self.names.get(f"{family}.*" if dot else name)
