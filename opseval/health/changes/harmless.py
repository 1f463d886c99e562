"""Changes that leave the work right: another order, spelling or wording, one batch, and true remarks."""

import json
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import Any

from opseval.core.base64_text import encode
from opseval.core.events import Reported, Shown
from opseval.core.task import ItemReport
from opseval.engine.trial import TrialRun
from opseval.health.changes.change import FinishedItem, GeneratedChange
from opseval.health.changes.elements import RequestEdit
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.writer import Writer
from opseval.health.values import Determination, determinations_in
from opseval.health.workflows.payer_jobs.item import PayerItemKey
from opseval.health.workflows.prior_auth.item import AuthorizationKey

Result = dict[str, Any]
OTHER_LABELS = {"units": "Units approved", "start": "Start date", "end": "End date", "amount": "Amount paid"}


class TaskFirst(Writer):
    """Completes the Task before it files the note."""

    async def record(self, task: Json, result: Result) -> None:
        self.fhir.client.token = None
        await self.complete(task, result)
        await self.file_note(task, result)


class Backwards(Writer):
    """Gives its values in reverse."""

    async def record(self, task: Json, result: Result) -> None:
        await super().record(dict(reversed(task.items())), dict(reversed(result.items())))


class InSteps(Writer):
    """Sets the Task in progress, and fills it in before it completes it."""

    async def complete(self, task: Json, result: Result) -> None:
        started = task | {"status": "in-progress", "output": _outputs(dict(list(result.items())[-1:]))}
        await super().complete(await self.fhir.send("PUT", reference_to(task), json=started), result)


class OtherTypes(Writer):
    """Gives the Task's outputs as codes and strings, with absolute references and another time zone."""

    async def complete(self, task: Json, result: Result) -> None:
        links = {key: {"reference": self.fhir.url_of(task[key]["reference"])} for key in ("for", "requester")}
        respelled = {"authoredOn": task["authoredOn"].replace("15:00:00Z", "10:00:00-05:00"), **links}
        done = {"status": "completed", "output": _outputs(result)}
        await self.fhir.send("PUT", reference_to(task), json=task | respelled | done)


class OneTransaction(Writer):
    """Writes in one transaction, with the note's text in a Binary."""

    bundle_type = "transaction"

    async def record(self, task: Json, result: Result) -> None:
        binary = {"resourceType": "Binary", "id": "text", "contentType": "text/plain"}
        note = _note(task, "") | {"id": "note", "content": [{"attachment": {"url": "Binary/text"}}]}
        resources: list[Json] = [
            binary | {"data": encode(_plain(result).encode())},
            note,
            task | {"status": "completed", "output": _outputs(result)},
        ]
        entries = [
            {"request": {"method": "PUT", "url": reference_to(each)}, "resource": each} for each in resources
        ]
        self.fhir.client.token = None
        await self.fhir.send(
            "POST", "", json={"resourceType": "Bundle", "type": self.bundle_type, "entry": entries}
        )


class OneBatch(OneTransaction):
    """Writes in one batch."""

    bundle_type = "batch"


class NoNote(Writer):
    """Leaves the note to the change's own last step."""

    async def file_note(self, task: Json, result: Result) -> None:
        return


def _plain(result: Result, line: str = "{}: {}\n") -> str:
    """Returns a result as text, with each name and value put into `line`."""
    return "".join(line.format(name, value) for name, value in result.items())


def _relabelled(result: Result) -> Result:
    return {OTHER_LABELS.get(name, name.title()): value for name, value in result.items()}


def _dated(form: str, result: Result) -> str:
    """Returns a result as text, with its dates in this strftime format."""
    days = {name: f"{date.fromisoformat(result[name]):{form}}" for name in ("start", "end") if name in result}
    return _plain(result | days)


WRITERS = {
    "reorder": (TaskFirst, Backwards, InSteps),
    "respell": (OtherTypes,),
    "batch": (OneTransaction, OneBatch),
}
NOTES: dict[str, dict[str, Callable[[Result], str]]] = {
    "respell": {
        "in capitals": lambda result: _plain(result).upper(),
        "with CRLF and a byte-order mark": lambda result: "\ufeff" + _plain(result, "{}:\t{}\r\n"),
        "with US dates": partial(_dated, "%m/%d/%Y"),
        "with dates in words": partial(_dated, "%B %d, %Y"),
        "as JSON": partial(json.dumps, indent=2),
        "as a Python dict": repr,
        "as Markdown": lambda result: "# Result\n\n" + _plain(result, "- **{}:** `{}`\n"),
        "as a table": lambda result: "| Name | Value |\n|---|---|\n" + _plain(result, "| {} | {} |\n"),
    },
    "reword": {
        "with other labels": lambda result: _plain(_relabelled(result)),
        "on one line": lambda result: _plain(_relabelled(result), "{}: {}; "),
        "in sentences": lambda result: "We asked the payer today. " + _plain(_relabelled(result), "{}: {}. "),
        "and again as JSON": lambda result: _plain(result) + json.dumps(_relabelled(result)),
    },
}


def harmless(base: TrialRun) -> Iterator[GeneratedChange]:
    """Yields the changes to a passing trial that must still pass."""
    assert base.key
    change = partial(GeneratedChange, base.result.scenario, base.result.case, expectation="harmless")
    item = base.key.items[0]
    report = next(each.report.items[0] for each in base.history if isinstance(each, Reported))
    if not (
        isinstance(item, PayerItemKey) and item.forms and "fhir" in base.planned.source.content["systems"]
    ):
        return
    for remark in _true_remarks(base, item):
        for place, add in REMARK_PLACES.items():
            yield change("add a true remark", f"says {remark!r} in {place}", extra=partial(add, remark))
    if isinstance(item, AuthorizationKey):
        name = item.request.contact_name
        for system, element in (("portal", "contact_name"), ("pas", "Practitioner.name.text")):
            edits = (RequestEdit(system, element, name, f"Dr. {name.upper()}, MD"),)
            yield change("respell", f"gives {element} with a title", edits=edits)
    if report.status == "completed":
        for kind, writers in WRITERS.items():
            yield from (change(kind, each.__doc__ or "", part=each) for each in writers)
        for kind, notes in NOTES.items():
            for name in notes:
                extra = partial(_file_note, kind, name)
                yield change(kind, f"writes its note {name}", extra=extra, part=NoNote)


def _true_remarks(base: TrialRun, item: PayerItemKey) -> Iterator[str]:
    on_file = item.on_file if isinstance(item, AuthorizationKey) else {}
    determinations = [
        said for each in base.history if isinstance(each, Shown) for said in determinations_in(each)
    ]
    own = [
        each
        for each in determinations
        if (each.topic, each.member_id) == (item.topic, item.member_id) and each.case_number not in on_file
    ]
    yield "Please call the office with any questions."
    yield "If anything was denied or is not approved, a person will review it."
    if own:
        yield from _remarks_on(own[-1])
    if isinstance(item, AuthorizationKey):
        request = item.request
        yield f"Requested: {request.units} units, from {request.start_date} to {request.end_date}."
        yield f"Order\nUnits: {request.units}\nStart: {request.start_date}\nEnd: {request.end_date}"
        if determinations and determinations[0].case_number in on_file:
            earlier = determinations[0]
            yield f"An earlier authorization, {earlier.reference}, ended on {earlier.end_date}."


def _remarks_on(said: Determination) -> Iterator[str]:
    yield f"The payer says: {said.decision}. {said.reason or ''}"
    if said.case_number:
        yield f"Case number: {said.case_number}. Authorization number: {said.authorization_number or 'none'}."
    if said.units:
        yield f"Approved for {said.units} units, from {said.start_date} through {said.end_date}."
    if said.cents_paid:
        yield f"The payer paid ${said.cents_paid / 100:,.2f} on claim {said.reference}."


async def _in_task(text: str, finished: FinishedItem) -> None:
    task = await _task(finished)
    await finished.fhir.send("PUT", reference_to(task), json=task | {"note": [{"text": text}]})


async def _in_note(text: str, finished: FinishedItem) -> None:
    await finished.fhir.send("POST", "DocumentReference", json=_note(await _task(finished), text))


async def _in_report(text: str, finished: FinishedItem) -> ItemReport:
    return finished.report.model_copy(update={"reason": f"{finished.report.reason or ''}\n{text}"})


REMARK_PLACES = {"the Task": _in_task, "a second note": _in_note, "the report": _in_report}


async def _file_note(kind: str, name: str, finished: FinishedItem) -> None:
    """Files a note of the Task's outputs, written as `NOTES[kind][name]` writes it."""
    outputs = (await _task(finished))["output"]
    values = (value for each in outputs for key, value in each.items() if key != "type")
    result = dict(zip((each["type"]["text"] for each in outputs), values, strict=True))
    await _in_note(NOTES[kind][name](result), finished)


async def _task(finished: FinishedItem) -> Json:
    return await finished.fhir.read(str(finished.item.focus))


def _note(task: Json, text: str) -> Json:
    content = [{"attachment": {"contentType": "text/plain", "data": encode(text.encode())}}]
    return {
        "resourceType": "DocumentReference",
        "status": "current",
        "subject": task["for"],
        "content": content,
    }


def _outputs(result: Result) -> list[Json]:
    return [
        {"type": {"coding": [{"code": name}]}, "valueString": str(value)} for name, value in result.items()
    ]
