"""Reads the parts of a FHIR resource that have a label or hold a text."""

from collections.abc import Iterator
from typing import Any

from opseval.core.base64_text import decode
from opseval.health.formats.fhir.leaves import Leaf
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.statements.decisions import SPELLINGS
from opseval.health.formats.statements.labels import TextContext, label_of
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import MAX_CHARACTERS, read, read_pair
from opseval.health.formats.statements.spelling import without_markup, words_of

FORMS = ("named", "labelled", "prose")  # the surest first
MAX_BYTES_PER_CHARACTER = 4
MAX_LABEL_CHARACTERS = 100  # that are read again beside each coding of a value


def text_of(data: str, content_type: str) -> str:
    """Returns the text of an attachment's base64 data, cut a little past what is read to show the cut."""
    content = decode(data)[: MAX_BYTES_PER_CHARACTER * MAX_CHARACTERS + 1]
    text = content.decode("utf-8-sig", errors="replace")[: MAX_CHARACTERS + 1]
    if "html" in content_type and len(text) <= MAX_CHARACTERS:
        return without_markup(text)
    return text


def passages_in(leaf: Leaf) -> tuple[Passage, ...]:
    if leaf.type == "base64Binary":
        return read(text_of(leaf.value, ""))
    return read(without_markup(leaf.value) if leaf.type == "xhtml" else leaf.value)


def read_outputs(task: Json) -> Iterator[Passage]:
    for label, value in labelled_outputs(task):
        yield from read_pair(label, value)


def labelled_outputs(task: Json) -> Iterator[tuple[str, str]]:
    """Yields the label and the value, as texts, of each output of a Task."""
    for output in task.get("output", ()):
        value: Any = next((each for key, each in output.items() if key.startswith("value")), "")
        labels = _texts(output["type"])
        if "valuePeriod" in output:
            edges = (edge for edge in ("start", "end") if edge in value)
            yield from ((f"{_period_name(labels)} {edge}".strip(), value[edge]) for edge in edges)
        else:
            label = _best(labels) or next(reversed(labels), "")
            yield label, _plain(value, label)


def _best(labels: list[str]) -> str | None:
    """Returns the label that names a field most surely."""
    meanings = {text: label for text in labels if (label := label_of(words_of(text), TextContext()))}
    return min(
        meanings,
        key=lambda text: (len(meanings[text].subject), FORMS.index(meanings[text].form)),
        default=None,
    )


def _period_name(labels: list[str]) -> str:
    name = _best(labels) or next(reversed(labels), "")
    return " ".join(each for each in words_of(name) if each not in ("start", "end"))


def _texts(codeable: Json) -> list[str]:
    codings = codeable.get("coding", [])
    codes = [each.get("code") for each in codings]
    displays = [each.get("display") for each in codings]
    return [text for text in (*codes, codeable.get("text"), *displays) if text]


def _plain(value: Any, label: str) -> str:
    """Returns any FHIR value as text: a Quantity's number, an Identifier's value, a Coding's code."""
    if not isinstance(value, dict):
        return str(value)
    inner = (value.get(key) for key in ("value", "code", "identifier", "text", "display"))
    candidates = [*(_texts(value) if "coding" in value else ()), *inner]
    texts = [_plain(each, label) for each in candidates if each is not None]
    if "value" in value and value.get("unit") in ("mg", "g", "mL"):
        return f"{texts[0]} {value['unit']}"
    # A decision may be coded in another system, such as X12's A1, and named beside that.
    return next((text for text in texts if _is_decision(label, text)), texts[0] if texts else "")


def _is_decision(label: str, text: str) -> bool:
    passages = read_pair(label[:MAX_LABEL_CHARACTERS], text)
    return any(each.value in SPELLINGS for passage in passages for each in passage.statements)
