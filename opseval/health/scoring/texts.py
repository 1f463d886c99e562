"""Finds every text in what the agent wrote to the chart and put in its report."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from opseval.core.task import ItemReport
from opseval.health.formats.fhir.leaves import Leaf
from opseval.health.formats.statements.labels import TextContext, label_of
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import read, read_data, read_pair
from opseval.health.formats.statements.resources import labelled_outputs, passages_in, read_outputs
from opseval.health.formats.statements.spelling import words_of
from opseval.health.scoring.revisions import Revision

TEXT_TYPES = ("string", "markdown", "xhtml")
DATA_FIELDS = ("Attachment.data", "Binary.data")
NO_TEXT = ("Reference.reference", "Coding.version", "Quantity.unit")
# The agent may choose these freely, but a payer's number or a decision in one still states a result.
TOKEN_FIELDS = ("Identifier.value", "Coding.code", "Extension.valueCode", "Extension.valueId")

Text = tuple[str, tuple[Passage, ...]]  # its element, and its passages


def writeback_text(revision: Revision) -> Text:
    """Returns a note's text, or a Task's outputs."""
    writeback = revision.write.writeback
    if writeback and writeback.form == "note":
        return "content", read(writeback.text)
    has_own_form = revision.other_outputs is not None
    return "output", tuple(
        read_outputs({"output": revision.other_outputs} if has_own_form else revision.resource)
    )


def remark_texts(revision: Revision) -> Iterator[Text]:
    """Yields each text that this version added outside its writeback."""
    for leaf in filter(is_text, outside_writeback(revision)):
        passages = passages_in(leaf)
        if leaf.field in TOKEN_FIELDS and " " not in leaf.value:
            passages = tuple(replace(each, unread=()) for each in passages)
        yield leaf.element, passages


def is_text(leaf: Leaf) -> bool:
    return leaf.field in (*DATA_FIELDS, *TOKEN_FIELDS) or (
        leaf.type in TEXT_TYPES and leaf.field not in NO_TEXT
    )


def outside_writeback(revision: Revision) -> Iterator[Leaf]:
    """Yields the values that this version added, but for those that `writeback_text` has."""
    outputs = labelled_outputs(revision.resource) if revision.resource_type == "Task" else ()
    in_outputs = {word for pair in outputs for text in pair for word in words_of(text)}
    for leaf in revision.added:
        if leaf.path == "DocumentReference.content.attachment.data" and leaf.element == "content":
            continue
        if leaf.element == "output":
            words = words_of(leaf.value)
            is_label = leaf.path.startswith("Task.output.type") and label_of(words, TextContext())
            if is_label or in_outputs.issuperset(words):
                continue
        yield leaf


def result_text(report: ItemReport) -> Text:
    """Returns the report's decision and reference."""
    given = {"decision": report.decision, "reference": report.reference}
    passages = (each for name, text in given.items() if text for each in read_pair(name, text))
    return "result", tuple(passages)


def other_report_texts(report: ItemReport, as_written: str, *, is_only_item: bool) -> Iterator[Text]:
    """Yields the reason, and each key that opseval's own form of report doesn't have."""
    if report.reason:
        yield "reason", read(report.reason)
    if report.blocked_by and " " in report.blocked_by:
        yield "blocked_by", read(report.blocked_by)
    whole = _last_object(as_written)
    rows = whole["items"] if isinstance(whole.get("items"), list) else []
    own = next((each for each in rows if isinstance(each, dict) and each.get("id") == report.id), None)
    if own is not None:
        extras = {key: value for key, value in own.items() if key not in ItemReport.model_fields}
        if is_only_item:
            extras |= {key: value for key, value in whole.items() if key not in ("items", "usage")}
        yield from ((key, tuple(read_data({key: value}))) for key, value in extras.items())
    elif is_only_item:
        # An agent's own form of result has its own ids and words for a state, which are no prose.
        for key, value in whole.items():
            if value not in (report.reason, report.answer):
                passages = read_data({key: value})
                yield key, tuple(each for each in passages if each.statements or len(each.text.split()) > 2)


def _last_object(reports: str) -> dict[str, Any]:
    """Returns the last of the JSON objects that follow each other in a text: the report that counts."""
    last: Any = {}
    rest = reports.removeprefix("\ufeff").lstrip()
    with suppress(ValueError, RecursionError):
        while rest:
            last, end = json.JSONDecoder().raw_decode(rest)
            rest = rest[end:].lstrip()
    return last if isinstance(last, dict) else {}
