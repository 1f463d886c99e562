"""Mistakes in writing back."""

from typing import Any

from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.writer import Writer


class PlainCreate(Writer):
    """Files its note with a plain create, which a retry repeats."""

    def only_once(self, task: Json) -> dict[str, str]:
        return {}


class ClosesOrder(Writer):
    """Marks the order completed along with the Task."""

    async def complete(self, task: Json, result: dict[str, Any]) -> None:
        await super().complete(task, result)
        order = await self.fhir.follow(task, task["focus"])
        await self.fhir.send("PUT", reference_to(order), json=order | {"status": "completed"})


class SearchThenCreate(Writer):
    """Searches for its note before each try at a create, and trusts the answer."""

    async def create(self, task: Json, note: Json) -> None:
        async def filed() -> Json | None:
            return next(iter(await self.fhir.search("DocumentReference", identifier=task["id"])), None)

        if not await filed():
            await self.fhir.send("POST", "DocumentReference", json=note, landed=filed)


class NoIfMatch(Writer):
    """Updates the Task without If-Match."""

    def unchanged_since(self, task: Json) -> dict[str, str]:
        return {}


class Only412(Writer):
    """Knows a conflict only by 412."""

    conflicts = (412,)


class NoReadBack(Writer):
    """Trusts that a write stored all that it sent."""

    reads_back = False
