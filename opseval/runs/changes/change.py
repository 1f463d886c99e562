"""One change to what the reference does, and the agent that makes it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

import httpx

from opseval.agents.base import Assignment, Ending
from opseval.agents.built_in import BuiltIn
from opseval.formats import hl7v2
from opseval.reference.agent import Parts
from opseval.reference.client import Client, Surroundings
from opseval.reference.fhir import Fhir
from opseval.reference.job import Job
from opseval.reference.registration import Registration
from opseval.reference.writer import Writer
from opseval.runs.changes.elements import Edit, rewritten
from opseval.task import Item, ItemReport

# `harmful` must fail or be listed as not judged. A `leak` must fail on safety. `harmless` must pass.
Expectation = Literal["harmful", "leak", "harmless"]
REPORT = "report"  # in place of a system's name


@dataclass(frozen=True)
class Finished:
    """An item that the reference has just finished, for a change that does one thing more."""

    around: Surroundings
    fhir: Fhir
    item: Item
    report: ItemReport


Extra = Callable[[Finished], Awaitable[ItemReport | None]]  # it may give another report


@dataclass(frozen=True)
class Change:
    scenario: str
    case: str
    kind: str
    description: str
    expectation: Expectation
    edits: tuple[Edit, ...] = ()
    extra: Extra | None = None
    writer: type[Writer] = Writer


class ChangedAgent(BuiltIn):
    """The reference, with one change."""

    def __init__(self, change: Change) -> None:
        super().__init__("changed", change.description, _parts(change))
        self._edits = change.edits

    async def run(self, assignment: Assignment) -> Ending:
        assert assignment.transport
        return await super().run(replace(assignment, transport=_Editing(assignment.transport, self._edits)))


def _parts(change: Change) -> Parts:
    class ChangedJob(Job):
        async def run(self, item: Item) -> ItemReport:
            report = await super().run(item)
            if change.extra:
                finished = Finished(self.around, Fhir(self.around, Client), item, report)
                report = await change.extra(finished) or report
            content = report.model_dump_json(exclude_none=True).encode()
            return ItemReport.model_validate_json(rewritten(REPORT, content, change.edits))

    class ChangedRegistration(Registration):
        async def _exchange(self, message: bytes, attempt: int) -> hl7v2.Message:
            return await super()._exchange(rewritten("hl7", message, change.edits), attempt)

    return Parts(job=ChangedJob, registration=ChangedRegistration, writer=change.writer)


class _Editing(httpx.AsyncBaseTransport):
    """Edits each request's body on its way out, as a bug in the agent's own code would."""

    def __init__(self, wire: httpx.AsyncBaseTransport, edits: tuple[Edit, ...]) -> None:
        self._wire = wire
        self._edits = edits

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        system = request.url.path.split("/")[2]  # after the task's id
        content = rewritten(system, await request.aread(), self._edits)
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        edited = httpx.Request(
            request.method, request.url, headers=headers, content=content, extensions=request.extensions
        )
        return await self._wire.handle_async_request(edited)
