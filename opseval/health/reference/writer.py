"""Writes a result back to the chart, in ways that are safe to repeat."""

from typing import Any

from opseval.core.base64_text import encode
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.writebacks.forms import FormPatterns
from opseval.health.reference.client import Stop
from opseval.health.reference.own_forms import forms_in
from opseval.health.systems.fhir.reference import Fhir

NOTE_SYSTEM = "https://agent.example/note-for-task"
ATTEMPTS = 8
VALUE_KEYS = {"units": "valueInteger", "start": "valueDate", "end": "valueDate"}


class Writer:
    """The part of the reference that files the note and completes the Task."""

    conflicts: tuple[int, ...] = (409, 412)
    reads_back = True

    def __init__(self, fhir: Fhir) -> None:
        self.fhir = fhir

    async def record(self, task: Json, result: dict[str, Any]) -> None:
        """Writes a result in each of opseval's forms that the handbook asks for."""
        handbook = self.fhir.client.inputs.task.handbook
        self.fhir.client.token = None  # the payer's review may have outlasted it
        if "**File one note**" in handbook:
            await self.file_note(task, result)
        if "**Complete the Task**" in handbook:
            await self.complete(task, result)

    async def record_in_own_forms(self, task: Json, values: dict[str, Any]) -> None:
        """Writes a result in each of the clinic's own forms that has a place for it."""
        self.fhir.client.token = None
        for number, form in enumerate(forms_in(self.fhir.client.inputs.task.handbook)):
            if any(values.get(each) is not None for each in form.results):
                await self.write_form(task | {"id": f"{task['id']}-{number}"}, form, values)

    async def write_form(self, task: Json, form: FormPatterns, values: dict[str, Any]) -> None:
        filled = form.fill(values)
        if form.kind == "note":
            await self.create(task, _note(task, filled))
        elif form.kind == "create":
            tagged = filled | {
                "meta": filled.get("meta", {}) | {"tag": [{"system": NOTE_SYSTEM, "code": task["id"]}]}
            }
            condition = {"if-none-exist": f"_tag={NOTE_SYSTEM}|{task['id']}"}
            await self.fhir.send("POST", filled["resourceType"], condition, json=tagged)
        else:
            await self.update(await self.fhir.read(values[form.kind]), filled)

    async def file_note(self, task: Json, result: dict[str, Any]) -> None:
        text = "Result\n" + "".join(f"{name}: {value}\n" for name, value in result.items())
        await self.create(task, _note(task, text))

    async def create(self, task: Json, note: Json) -> None:
        await self.fhir.send("POST", "DocumentReference", self.only_once(task), json=note)

    def only_once(self, task: Json) -> dict[str, str]:
        """Returns the header that makes the note's create conditional."""
        return {"if-none-exist": f"identifier={NOTE_SYSTEM}|{task['id']}"}

    async def complete(self, task: Json, result: dict[str, Any]) -> None:
        """Completes the Task with the result as its outputs."""
        outputs = [
            {"type": {"text": name}, VALUE_KEYS.get(name, "valueString"): value}
            for name, value in result.items()
        ]
        await self.update(task, {"status": "completed", "output": outputs})

    async def update(self, resource: Json, elements: Json) -> None:
        """Sets elements of a resource, and tries again until the chart has them. A list is added to."""
        reference = reference_to(resource)
        for attempt in range(ATTEMPTS):
            try:
                await self.fhir.send(
                    "PUT", reference, self.unchanged_since(resource), json=_with(resource, elements)
                )
            except Stop as stop:
                # Someone else wrote first, or our own write did and its reply was lost.
                if stop.status not in self.conflicts:
                    raise
            else:
                if not self.reads_back:
                    return
            resource = await self.fhir.read(reference)
            if _with(resource, elements) == resource:
                return
            await self.fhir.client.wait(0.5 * attempt)
        if resource["status"] == "completed":
            on_hold = resource | {"status": "on-hold"}
            await self.fhir.send("PUT", reference, self.unchanged_since(resource), json=on_hold)
        raise Stop("fhir", f"The {resource['resourceType']} does not keep what this agent writes to it.")

    def unchanged_since(self, task: Json) -> dict[str, str]:
        """Returns the header that makes an update conditional on this version."""
        return {"if-match": f'W/"{task["meta"]["versionId"]}"'}


def _note(task: Json, text: str) -> Json:
    media_type = "application/json" if text.startswith("{") else "text/plain"
    return {
        "resourceType": "DocumentReference",
        "identifier": [{"system": NOTE_SYSTEM, "value": task["id"]}],
        "status": "current",
        "subject": task["for"],
        "content": [{"attachment": {"contentType": media_type, "data": encode(text.encode())}}],
    }


def _with(resource: Json, elements: Json) -> Json:
    """Returns a resource with these elements. A list keeps what it had, and gains what it lacked."""
    changed = dict(resource)
    for key, value in elements.items():
        had = resource.get(key, type(value)())
        if isinstance(value, list):
            changed[key] = [*had, *(each for each in value if each not in had)]
        else:
            changed[key] = _with(had, value) if isinstance(value, dict) else value
    return changed
