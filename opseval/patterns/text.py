"""A text with names in it, such as `"{last_name}, {first_name}"`."""

import re
from collections.abc import Mapping
from typing import Any

from opseval.patterns.formats import Format, format_for
from opseval.patterns.vocabulary import ANY, PatternError, Place, Vocabulary

PLACEHOLDER = re.compile(
    r"\{\{|\}\}|\{(?P<name>[A-Za-z_][\w.-]*)(?P<early_mark>\?(?=:))?(?::(?P<spec>[^{}]*?))?(?P<mark>\?)?\}"
)
MAX_WORD_SHOWN = 40
NO_VALUE = r"(?i:none|null|nil|undefined|n/?a|-+)"  # what a program prints for a value that it lacks


class Placeholder:
    """One name in a pattern, with how its value is spelt."""

    def __init__(self, found: re.Match[str], vocabulary: Vocabulary, at: Place) -> None:
        self.name: str = found["name"]
        self.holds = vocabulary.look_up(self.name, at)
        self.is_optional = self.holds.is_optional or bool(found["mark"] or found["early_mark"])
        self.example: str | None = None  # what `{any:EXAMPLE}` is filled with
        self.format = Format()
        # Words under `NAME:SPELLING` say the same in another way, as a description does beside its code.
        self._other_words = vocabulary.words.get(f"{self.name}:{found['spec']}")
        if self.name == ANY:
            self.example = found["spec"] or ANY
        elif self._other_words is None:
            try:
                self.format = format_for(self.holds.kind, found["spec"] or "")
            except ValueError as error:
                raise PatternError(at, f"{found[0]}: {error}") from None
        own_words = {each: (each,) for each in self.holds.choices}
        self._words = vocabulary.words.get(self.name) or own_words
        self._meanings: dict[str, str] = {}  # of two values with one word, the first is read
        for value, words in self._words.items():
            for word in words:
                self._meanings.setdefault(as_text(word).casefold(), value)

    @property
    def is_read(self) -> bool:
        """Whether a value is taken from its place. Of several spellings, only the plain one is read."""
        return self.name != ANY and self._other_words is None

    def write(self, values: Mapping[str, Any]) -> Any:
        """Returns its value as the message has it, or None if it has none."""
        value = self.example or values.get(self.name)
        if value is None:
            return None
        if self._other_words is not None:
            return self._other_words.get(as_text(value), (None,))[0]
        if self._words and as_text(value) in self._words:
            return self._words[as_text(value)][0]
        return self.format.write(value)

    def read(self, written: Any) -> Any:
        """Returns the value that a message has. Raises a ValueError that says what it should be."""
        if self._meanings and (meaning := self._meanings.get(as_text(written).strip().casefold())):
            return meaning
        if self.holds.choices:
            known = ", ".join(dict.fromkeys(as_text(each[0]) for each in self._words.values()))
            raise ValueError(f"is {as_text(written)[:MAX_WORD_SHOWN]!r}, and should be one of {known}")
        try:
            return self.format.read(written)
        except ValueError:
            raise ValueError(f"should be {self.format.expected}") from None


class TextPattern:
    """A text of literal parts and placeholders. `{{` and `}}` stand for braces."""

    def __init__(self, source: str, vocabulary: Vocabulary, at: Place) -> None:
        self.source = source
        self.placeholders: list[Placeholder] = []
        self.literals = [""]  # one before each placeholder, and one at the end
        position = 0
        for found in PLACEHOLDER.finditer(source):
            self.literals[-1] += _literal(source[position : found.start()], at)
            position = found.end()
            if found["name"]:
                self.placeholders.append(Placeholder(found, vocabulary, at))
                self.literals.append("")
            else:
                self.literals[-1] += found[0][0]
        self.literals[-1] += _literal(source[position:], at)
        self.is_one_value = self.literals == ["", ""]
        self._check_neighbours(at)
        self._regex = re.compile(self._regex_source(), re.DOTALL)

    def fill(self, values: Mapping[str, Any]) -> Any:
        """Returns the text, or None if it has no value at all. One placeholder alone keeps its JSON type."""
        written = [each.write(values) for each in self.placeholders]
        if self.is_one_value:
            return written[0]
        if written and all(each is None for each in written):
            return None
        pieces = ("" if each is None else as_text(each) for each in (*written, None))
        return "".join(literal + piece for literal, piece in zip(self.literals, pieces, strict=True))

    def split(self, written: Any) -> list[Any] | None:
        """Returns what stands in the place of each placeholder, or None if the literal parts differ."""
        if self.is_one_value:
            return [written]
        found = self._regex.fullmatch(written) if isinstance(written, str) else None
        return list(found.groups()) if found else None

    def _regex_source(self) -> str:
        source = re.escape(self.literals[0])
        for number, placeholder in enumerate(self.placeholders, 1):
            value = f"((?:{placeholder.format.regex}|{NO_VALUE})?)" if placeholder.format.regex else "(.*?)"
            step = value + re.escape(self.literals[number])
            # Each value ends at the first place that it can, so a long text is read in one pass.
            is_open_ended = number < len(self.placeholders) and not placeholder.format.regex
            source += f"(?>{step})" if is_open_ended else step
        return source

    def _check_neighbours(self, at: Place) -> None:
        for number, placeholder in enumerate(self.placeholders):
            before = self.literals[number]
            after = self.literals[number + 1]
            if not after and number + 1 < len(self.placeholders) and not placeholder.format.regex:
                raise PatternError(at, f"nothing marks where {{{placeholder.name}}} ends; put text after it")
            if placeholder.holds.stands_alone and re.search(r"[\w-]", before[-1:] + after[:1]):
                problem = (
                    f"{{{placeholder.name}}} stands for the whole number; take away what is joined to it"
                )
                raise PatternError(at, problem)


def as_text(value: Any) -> str:
    """Returns a value as a query, a header or a longer text has it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _literal(text: str, at: Place) -> str:
    """Returns text between placeholders. Raises a PatternError if it looks like one that was mistyped."""
    if found := re.search(r"\{[\s?]*[A-Za-z_][\w. ?-]*(:[^{}\"]*)?(\}|$)", text):
        raise PatternError(at, f"can't read {found[0]!r}; write a name as {{name}}, or a brace as {{{{")
    return text
