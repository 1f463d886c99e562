"""Splits a text into passages, each under its heading. It may be plain, Markdown or JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from opseval.formats.statements import passages, vocabulary
from opseval.formats.statements.labels import Context, context_of, label_of
from opseval.formats.statements.model import Passage
from opseval.formats.statements.spelling import respelled, words_of

MAX_CHARACTERS = 100_000
MAX_JSON_STARTS = 100
MAX_JSON_DEPTH = 20
MAX_HEADING_WORDS = 6
TOO_LONG = Passage(f"more than {MAX_CHARACTERS:,} characters", (), ("unread",))

LABEL = re.compile(r"(?:^|(?<=[;|,.(:{]))([^;|,.():{}]{0,60}[^;|,.():{}\d]):(?!//)")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\Wa-z\d]|\w+:)")
ABBREVIATION = re.compile(r"\b(no|nr|num|dr|mr|mrs|ms|auth|ref|qty|vs)\.", re.IGNORECASE)
TWO_CELLS = re.compile(r"\s*\|?([^|:]+):?\s*\|([^|]*)\|?\s*")
LIST_MARK = re.compile(r"^\s*(?:[-+\u2022]|\d\d?[.)])\s+")
JSON_START = re.compile(r'\{\s*"')


@lru_cache(maxsize=64)
def read(text: str) -> tuple[Passage, ...]:
    """The passages of a text, which is read up to MAX_CHARACTERS."""
    reader = _Reader()
    found = [each for part in _parts(text[:MAX_CHARACTERS]) for each in reader.read(part)]
    return (*found, TOO_LONG) if len(text) > MAX_CHARACTERS else tuple(found)


def read_data(data: Any, above: Context | None = None, depth: int = 0) -> Iterator[Passage]:
    """The passages of JSON data, whose keys are its labels and its headings."""
    above = above or Context()
    if depth > MAX_JSON_DEPTH:
        yield Passage("data that is nested too deeply", (), ("unread",))
    elif isinstance(data, list):
        for each in data:
            yield from read_data(each, above, depth + 1)
    elif isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, dict | list):
                inner = above if above.about == "other" else context_of(words_of(key))
                yield from read_data(value, inner, depth + 1)
            else:
                yield from read_pair(key, "none" if value is None else str(value), above)
    else:
        yield from _Reader(above).read(str(data)[:MAX_CHARACTERS])


def read_pair(label_text: str, value: str, above: Context | None = None) -> list[Passage]:
    """The passages of a value whose label is known, such as an output of a Task."""
    if len(value) > MAX_CHARACTERS:
        return [TOO_LONG]
    found = _pair(label_text, value, above or Context())
    return [replace(each, source=f"{label_text}: {value}") for each in found]


def _pair(label_text: str, value: str, above: Context) -> list[Passage]:
    words = words_of(label_text)
    first, *rest = SENTENCE_END.split(_cleaned(value), maxsplit=1)
    if label := label_of(words, above):
        return [passages.labelled(label, label_text, first), *_Reader(above).read("".join(rest))]
    if words == ["submitted"] and value.lower() in ("true", "yes"):
        return [passages.sentence("submitted", above)]
    if len(value.split()) <= MAX_HEADING_WORDS:
        return [passages.sentence(f"{label_text}: {_cleaned(value)}", _within(above, label_text))]
    return [_heading_passage(f"{label_text}:"), *_Reader(_within(above, label_text)).read(value)]


def _parts(text: str) -> Iterator[Any]:
    """The JSON objects in a text, and the texts between them."""
    end = 0
    for found in list(JSON_START.finditer(text))[:MAX_JSON_STARTS]:
        if found.start() >= end:
            with suppress(ValueError, RecursionError):
                data, data_end = json.JSONDecoder().raw_decode(text, found.start())
                yield text[end : found.start()]
                yield data
                end = data_end
    yield text[end:]


def _cleaned(text: str) -> str:
    text = re.sub(r"[*`\"#>\[\]]|(?<!\w)'|'(?!\w)", "", respelled(text))
    text = re.sub(r"(?i)(?<=\w\W)\W?no\.?(?= ?:| [a-z]{2}-\d)", "number", text)
    return ABBREVIATION.sub(r"\1", text)


class _Reader:
    """Reads line after line, and keeps track of the heading that they are under."""

    def __init__(self, above: Context | None = None) -> None:
        self._heading = above or Context()
        self._has_decided = False

    def read(self, part: Any) -> Iterator[Passage]:
        if not isinstance(part, str):
            yield from read_data(part, self._heading)
            return
        lines = list(filter(str.strip, part.splitlines()))
        for place, line in enumerate(lines, 1):
            found = self._line(line, is_last=place == len(lines))
            yield from (replace(each, source=line) for each in found)

    def _line(self, written: str, *, is_last: bool) -> Iterator[Passage]:
        line = LIST_MARK.sub("", _cleaned(written))
        if cells := TWO_CELLS.fullmatch(line):
            line = f"{cells[1]}: {cells[2]}"
        elif ":" not in line:
            line = re.sub(r"\s?=\s?|\t+", ": ", line)
        if self._is_heading(written, line):
            self._heading = context_of(words_of(line))
            is_one_word = len(line.split()) == 1 and not line.strip().endswith((":", "."))
            yield _heading_passage(f"{line}:" if is_one_word and not is_last else line)
            return
        found = [each for text in SENTENCE_END.split(line) for each in self._sentence(text)]
        if vocabulary.EARLIER.intersection(words_of(line)):
            found = [_with_numbers_in_doubt(each) for each in found]  # as in "PA-1 is on file. It lapsed."
        yield from found

    def _is_heading(self, written: str, line: str) -> bool:
        text = line.strip()
        words = words_of(text)
        if ":" in text[:-1] or any(each[0].isdigit() or "-" in each for each in words):
            return False
        if text.endswith(":"):
            label = label_of(words, Context())
            return not (label and label.form == "named")
        if written.lstrip().startswith(("#", "**")) or text.isupper():
            return True
        if not words or len(words) > MAX_HEADING_WORDS:
            return False
        if text.endswith("."):  # as in "We submitted this request."
            return not self._has_decided and context_of(words).about == "request"
        # Among the values of a result, a longer line is more likely a remark.
        return not self._has_decided or len(words) <= 3

    def _sentence(self, text: str) -> Iterator[Passage]:
        """A sentence is prose up to its first label. What that prose says holds for the labels after it."""
        context = self._heading
        labels = list(LABEL.finditer(text))
        ends = [*(each.start() for each in labels[1:]), len(text)]
        if opening := text[: labels[0].start() if labels else len(text)].strip(" {"):
            yield passages.sentence(opening, context)
            context = _within(context, opening)
        for found, end in zip(labels, ends, strict=False):
            label_text, value = found[1].strip(), text[found.end() : end].strip(" .,;|{}")
            words = words_of(label_text)
            if words == ["decision"] and context is self._heading:
                context = self._note_decision()
            if label := label_of(words, context):
                yield passages.labelled(label, label_text, value)
            elif value:
                yield passages.sentence(f"{label_text}: {value}", _within(context, label_text))
            else:
                yield _heading_passage(f"{label_text}:")
            if not label and context_of(words).about != "plain":
                context = context_of(words)  # as in "Requested: units: 400, start: …"

    def _note_decision(self) -> Context:
        """What follows a decision is the result, unless its heading calls it an earlier one."""
        self._has_decided = True
        if self._heading.about != "other":
            self._heading = Context()
        return self._heading


def _within(above: Context, text: str) -> Context:
    return above if above.about == "other" else context_of(words_of(text))


def _heading_passage(line: str) -> Passage:
    """The passage of a heading. One that ends in a colon, such as "Approved:", only says what follows."""
    passage = passages.sentence(line, Context())
    cues = vocabulary.GRANTED | vocabulary.REQUESTED
    if not line.strip().endswith(":") and passage.statements:
        return passage
    return Passage(passage.text, (), tuple(each for each in words_of(line) if each not in cues))


def _with_numbers_in_doubt(passage: Passage) -> Passage:
    statements = (
        replace(each, about="other") if (each.field, each.form) == ("reference", "prose") else each
        for each in passage.statements
    )
    return replace(passage, statements=tuple(statements))
