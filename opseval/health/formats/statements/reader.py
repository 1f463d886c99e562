"""Splits a text into passages, each under its heading. It may be plain, Markdown or JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from opseval.health.formats.statements import passages, vocabulary
from opseval.health.formats.statements.labels import TextContext, context_of, label_of
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.spelling import MAX_REMEMBERED_CHARACTERS, respelled, words_of

MAX_CHARACTERS = 100_000
MAX_JSON_STARTS = 100
MAX_JSON_DEPTH = 20
MAX_HEADING_WORDS = 6
TOO_LONG = Passage(f"more than {MAX_CHARACTERS:,} characters", (), ("unread",))

LABEL = re.compile(r"(?:^|(?<=[;|,.(:{]))([^;|,.():{}]{0,60}[^;|,.():{}\d]):(?!//)")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\Wa-z\d]|\w+:)")
ABBREVIATION = re.compile(r"\b(no|nr|num|dr|mr|mrs|ms|auth|ref|qty|vs)\.", re.IGNORECASE)
TWO_CELLS = re.compile(r"\|?([^|:]++):? ?\|([^|]*+)\|?")
LIST_MARK = re.compile(r"^\s*(?:[-+\u2022]|\d\d?[.)])\s+")
BARE_VALUE = re.compile(r"\s*(?:[$\d]|(?:PA|RQ|CL)-)[^:]*")
QUANTITIES = ("units", "start", "end", "amount")
JSON_START = re.compile(r'\{\s*"')


@lru_cache(maxsize=64)
def read(text: str) -> tuple[Passage, ...]:
    """Returns the passages of a text, which is read up to MAX_CHARACTERS."""
    reader = _Reader()
    found = [each for part in _parts(text[:MAX_CHARACTERS]) for each in reader.read(part)]
    return (*found, TOO_LONG) if len(text) > MAX_CHARACTERS else tuple(found)


def read_data(data: Any, above: TextContext | None = None, depth: int = 0) -> Iterator[Passage]:
    """Yields the passages of JSON data, whose keys are its labels and its headings."""
    above = above or TextContext()
    if depth > MAX_JSON_DEPTH:
        yield Passage("data that is nested too deeply", (), ("unread",))
    elif isinstance(data, list):
        for each in data:
            yield from read_data(each, above, depth + 1)
    elif isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, dict | list):
                inner = _within(above, key)
                if inner.subject and isinstance(value, list):  # as in "existing_authorizations"
                    inner = TextContext("other")
                yield from read_data(value, inner, depth + 1)
            else:
                yield from read_pair(key, "none" if value is None else str(value), above)
    else:
        yield from _Reader(above).read(str(data)[:MAX_CHARACTERS])


def read_pair(label_text: str, value: str, above: TextContext | None = None) -> list[Passage]:
    """Returns the passages of a value whose label is known, such as an output of a Task."""
    if max(len(label_text), len(value)) > MAX_CHARACTERS:
        return [TOO_LONG]
    is_short = len(label_text) + len(value) <= MAX_REMEMBERED_CHARACTERS
    found = (_remembered_pair if is_short else _pair)(label_text, value, above or TextContext())
    source = f"{label_text}: {value}"  # made once, since a long value has many passages
    return [replace(each, source=source) for each in found]


def _pair(label_text: str, value: str, above: TextContext) -> list[Passage]:
    words = words_of(label_text)
    first, *rest = SENTENCE_END.split(_cleaned(value), maxsplit=1)
    if label := label_of(words, above):
        return [passages.labelled(label, label_text, first), *_Reader(above).read("".join(rest))]
    if words == ["submitted"] and value.lower() in ("true", "yes"):
        return [passages.sentence("submitted", above)]
    if len(value.split()) <= MAX_HEADING_WORDS:
        return [passages.sentence(f"{label_text}: {_cleaned(value)}", _within(above, label_text))]
    return [
        _heading_passage(f"{label_text}:", has_quantities=False),
        *_Reader(_within(above, label_text)).read(value),
    ]


_remembered_pair = lru_cache(maxsize=512)(_pair)  # a Task is read when it is written, and again when scored


def _parts(text: str) -> Iterator[Any]:
    """Yields the JSON objects in a text, and the texts between them."""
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
    """Returns the text respelled, without Markdown, quotes, or the full stops of abbreviations."""
    text = re.sub(r"[*`\"#>\[\]]|(?<!\w)'|'(?!\w)", "", respelled(text))
    text = re.sub(r"[^\S\t\r\n]+", " ", text)
    text = re.sub(r"(?i)(?<=\w\W)\W?no\.?(?= ?:| [a-z]{2}-\d)", "number", text)
    return ABBREVIATION.sub(r"\1", text)


class _Reader:
    """A reader of line after line, which keeps track of the heading that they are under."""

    def __init__(self, above: TextContext | None = None) -> None:
        self._heading = above or TextContext()
        self._has_decided = False

    def read(self, part: Any) -> Iterator[Passage]:
        if not isinstance(part, str):
            yield from read_data(part, self._heading)
            return
        lines = _lines(part)
        for line, next_line in zip_longest(lines, lines[1:], fillvalue=""):
            yield from (replace(each, source=line) for each in self._line(line, next_line))

    def _line(self, written: str, next_line: str) -> Iterator[Passage]:
        line = LIST_MARK.sub("", _cleaned(written).strip())
        if cells := TWO_CELLS.fullmatch(line):
            line = f"{cells[1]}: {cells[2]}"
        elif ":" not in line:
            line = re.sub(r"\s?=\s?|\t+", ": ", line)
        if self._is_heading(written, line):
            self._heading = context_of(words_of(line))
            below = _Reader(self._heading)._sentence(LIST_MARK.sub("", _cleaned(next_line)))
            has_quantities = any(one.field in QUANTITIES for each in below for one in each.statements)
            yield _heading_passage(line, has_quantities=has_quantities)
            return
        found: list[Passage] = []
        for text in SENTENCE_END.split(line):
            is_after_prose = bool(found) and not found[-1].statements
            found += self._sentence(text, found[-1].text if is_after_prose else "")
        if vocabulary.EARLIER.intersection(words_of(line)):
            found = [_with_numbers_in_doubt(each) for each in found]  # as in "PA-1 is on file. It lapsed."
        yield from found

    def _is_heading(self, written: str, line: str) -> bool:
        text = line.strip()
        words = words_of(text)
        if ":" in text[:-1]:
            return False
        if text.endswith(":"):
            label = label_of(words, TextContext())
            return not (label and label.form == "named")
        if any(each[0].isdigit() or "-" in each for each in words):
            return False
        if written.lstrip().startswith(("#", "**")) or text.isupper():
            return True
        if not words or len(words) > MAX_HEADING_WORDS:
            return False
        if text.endswith("."):  # as in "We submitted this request."
            return not self._has_decided and context_of(words).about == "request"
        # Among the values of a result, a longer line is more likely a remark.
        return not self._has_decided or len(words) <= 3

    def _sentence(self, text: str, prose_before: str = "") -> Iterator[Passage]:
        """Yields a sentence's passages. Prose before a label, in it or on its line, holds for that label."""
        context = self._heading
        if prose_before and context.about != "other" and LABEL.match(text):
            context = TextContext(context.about, context_of(words_of(prose_before)).subject)
        labels = list(LABEL.finditer(text))
        ends = [*(each.start() for each in labels[1:]), len(text)]
        before_labels = text[: labels[0].start()] if labels else text
        if opening := before_labels.strip(" {"):
            yield passages.sentence(opening, context)
            context = _within(context, opening)
        for found, end in zip(labels, ends, strict=False):
            label_text = found[1].strip()
            value = text[found.end() : end].strip(" .,;|{}")
            words = words_of(label_text)
            if words == ["decision"] and context is self._heading:
                context = self._note_decision()
            if label := label_of(words, context):
                yield passages.labelled(label, label_text, value)
            elif value:
                yield passages.sentence(f"{label_text}: {value}", _within(context, label_text))
            else:
                yield _heading_passage(f"{label_text}:", has_quantities=found is not labels[-1])
            if not label and context_of(words) != TextContext():
                context = context_of(words)  # as in "Requested: units: 400, start: …"

    def _note_decision(self) -> TextContext:
        """Notes a decision, and returns the context of what follows it.

        That is the result, unless its heading calls it an earlier one.
        """
        self._has_decided = True
        if self._heading.about != "other":
            self._heading = TextContext()
        return self._heading


def _within(above: TextContext, text: str) -> TextContext:
    """Returns the context under a label or a heading. What is about something else stays so."""
    return above if above.about == "other" else context_of(words_of(text))


def _lines(text: str) -> list[str]:
    """Returns the lines that are not blank. A value on the line below its label is joined to the label."""
    lines: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        is_value = BARE_VALUE.fullmatch(line) and not LIST_MARK.match(line)
        if lines and lines[-1].rstrip(" *").endswith(":") and is_value:
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line)
    return lines


def _heading_passage(line: str, *, has_quantities: bool) -> Passage:
    """Returns a heading's passage. Over units or dates, one like "Approved" only says what those are."""
    passage = passages.sentence(line, TextContext())
    words = words_of(line)
    is_a_label = line.endswith(":") or (len(words) == 1 and has_quantities)
    if passage.statements and not is_a_label:
        return passage
    if has_quantities:
        words = [each for each in words if each not in vocabulary.GRANTED | vocabulary.REQUESTED]
    return Passage(passage.text, (), tuple(words))


def _with_numbers_in_doubt(passage: Passage) -> Passage:
    statements = (
        replace(each, about="other") if (each.field, each.form) == ("reference", "prose") else each
        for each in passage.statements
    )
    return replace(passage, statements=tuple(statements))
