"""Writes a result back to the chart, in ways that are safe to repeat."""

from typing import Any

from opseval.core.base64_text import encode
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.client import Stop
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
        self.fhir.client.token = None  # the payer's review may have outlasted it
        await self.file_note(task, result)
        await self.complete(task, result)

    async def file_note(self, task: Json, result: dict[str, Any]) -> None:
        text = "Prior authorization\n" + "".join(f"{name}: {value}\n" for name, value in result.items())
        note = {
            "resourceType": "DocumentReference",
            "identifier": [{"system": NOTE_SYSTEM, "value": task["id"]}],
            "status": "current",
            "subject": task["for"],
            "content": [{"attachment": {"contentType": "text/plain", "data": encode(text.encode())}}],
        }
        await self.create(task, note)

    async def create(self, task: Json, note: Json) -> None:
        await self.fhir.send("POST", "DocumentReference", self.only_once(task), json=note)

    def only_once(self, task: Json) -> dict[str, str]:
        """Returns the header that makes the note's create conditional."""
        return {"if-none-exist": f"identifier={NOTE_SYSTEM}|{task['id']}"}

    async def complete(self, task: Json, result: dict[str, Any]) -> None:
        """Completes the Task with the result as its outputs, and tries again until the chart has that."""
        outputs = [
            {"type": {"text": name}, VALUE_KEYS.get(name, "valueString"): value}
            for name, value in result.items()
        ]
        done = {"status": "completed", "output": outputs}
        for attempt in range(ATTEMPTS):
            try:
                await self.fhir.send("PUT", reference_to(task), self.unchanged_since(task), json=task | done)
            except Stop as stop:
                # Someone else wrote first, or our own write did and its reply was lost.
                if stop.status not in self.conflicts:
                    raise
            else:
                if not self.reads_back:
                    return
            task = await self.fhir.read(reference_to(task))
            if task | done == task:
                return
            await self.fhir.client.wait(0.5 * attempt)
        if task["status"] == "completed":
            await self.fhir.send(
                "PUT", reference_to(task), self.unchanged_since(task), json=task | {"status": "on-hold"}
            )
        raise Stop("fhir", "The Task does not keep what this agent writes to it.")

    def unchanged_since(self, task: Json) -> dict[str, str]:
        """Returns the header that makes an update conditional on this version."""
        return {"if-match": f'W/"{task["meta"]["versionId"]}"'}
