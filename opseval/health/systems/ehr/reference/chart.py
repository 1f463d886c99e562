"""The reference's reader and writer of the chart, where it has only the screens."""

from typing import Any

from opseval.core.base64_text import decode
from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.client import Client
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.systems.ehr.reference.records import resource_from
from opseval.health.systems.ehr.reference.screens import CONTENT, Screens
from opseval.health.systems.ehr.sections import SECTIONS
from opseval.health.systems.fhir.reference import Fhir, Rows


class ScreenChart(Fhir):
    """Reads and searches, by the pages that show the same records."""

    @classmethod
    def open(cls, inputs: AgentInputs, parts: Parts) -> Fhir:
        return cls(parts.of(Screens)(inputs, parts.of(Client)))

    def __init__(self, screens: Screens) -> None:
        self.screens = screens
        self.client = screens.client

    async def read(self, reference: str) -> Json:
        page = await self.screens.step(lambda: self.screens.open(f"/records/{reference}"))
        return resource_from(page.cells(CONTENT)[0])

    async def search(self, resource_type: str, **parameters: str) -> Rows:
        """Returns a whole tab, or the patients of a name. Whoever asked must apply any other filter."""
        if resource_type == "Patient":
            page = await self.screens.step(lambda: self.screens.open(f"/patients?q={parameters['family']}"))
            return Rows(map(resource_from, page.cells(CONTENT)))
        name = next(name for name, each in SECTIONS.items() if resource_type in each.resource_types)
        rows = await self.screens.step(lambda: self.screens.section(parameters["patient"], name))
        return Rows(map(resource_from, rows))

    async def content(self, document: Json) -> bytes:
        return await self.screens.step(lambda: self.screens.download(reference_to(document)))


class ScreenWriter(Writer):
    """Signs the note, and closes the task."""

    fhir: ScreenChart

    async def create(self, task: Json, note: Json) -> None:
        screens = self.fhir.screens
        text = decode(note["content"][0]["attachment"]["data"]).decode()
        title = f"Result of task {task['id'].partition('-')[0]}"
        await screens.step(lambda: screens.write_note(task["for"]["reference"], title, text))

    async def complete(self, task: Json, result: dict[str, Any]) -> None:
        screens = self.fhir.screens
        await screens.step(lambda: screens.close_task(reference_to(task), result))
