"""What a text is read into."""

from dataclasses import dataclass, field
from typing import Literal

Field = Literal[
    "decision",
    "reference",
    "authorization",  # a reference that is called the authorization number
    "case",  # one that is called the case number
    "units",
    "start",
    "end",
    "amount",
    "submitted",
]
REFERENCES: tuple[Field, ...] = ("reference", "authorization", "case")

# `named` is under the handbook's own name, as in "units: 200". `labelled` is under a label that means the
# same, as in "Units approved: 200". `prose` is anything looser, as in "approved for 200 units".
Form = Literal["named", "labelled", "prose"]

# What a value is said to be: granted, with no word on that, requested, or something else.
About = Literal["result", "plain", "request", "other"]


@dataclass(frozen=True)
class Statement:
    """One value that a text gives for one field."""

    field: Field
    value: str | None  # in its one spelling. None if the text says that there is none.
    form: Form
    about: About = "plain"
    subject: tuple[str, ...] = ()  # the words that may tie it to something else, as in "methotrexate start"
    is_in_full: bool = False  # as in "approved in full", which can't be said of a part


@dataclass(frozen=True)
class Passage:
    """A sentence, or a label with its value."""

    text: str
    statements: tuple[Statement, ...]
    unread: tuple[str, ...]  # its words that no statement accounts for
    source: str = field(default="", compare=False)  # the line that has it, as it was written
