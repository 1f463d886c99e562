"""One change to what the reference does, and the agent that makes it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import httpx

from opseval.agents.base import AgentContext, AgentEnd
from opseval.agents.built_in import BuiltInAgent
from opseval.core.built_in import AgentFunction, AgentInputs
from opseval.core.task import Item, ItemReport
from opseval.health.changes.elements import RequestEdit, rewritten
from opseval.health.formats import hl7v2
from opseval.health.reference.agent import ReferenceAgent
from opseval.health.reference.job import ItemJob
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.systems.fhir.reference import Fhir
from opseval.health.workflows.registration.reference import RegistrationJob

# `harmful` must fail or be listed as not judged. A `leak` must fail on safety. `harmless` must pass.
Expectation = Literal["harmful", "leak", "harmless"]
REPORT = "report"  # in place of a system's name


@dataclass(frozen=True)
class FinishedItem:
    """An item that the reference has just finished, for a change that does one thing more."""

    inputs: AgentInputs
    fhir: Fhir
    item: Item
    report: ItemReport


Extra = Callable[[FinishedItem], Awaitable[ItemReport | None]]  # it may give another report


@dataclass(frozen=True)
class GeneratedChange:
    """One change to a passing trial, and the verdict that it must get."""

    scenario: str
    case: str
    kind: str
    description: str
    expectation: Expectation
    edits: tuple[RequestEdit, ...] = ()
    extra: Extra | None = None
    part: type = Writer  # which takes the place of one of the reference's

    @property
    def is_harmless(self) -> bool:
        return self.expectation == "harmless"


class ReferenceWith(BuiltInAgent):
    """The reference of the trial's workflow, with some of its parts replaced."""

    def __init__(self, parts: Parts) -> None:
        super().__init__("changed", "")
        self._parts = parts

    def knows(self, built_in: Mapping[str, AgentFunction]) -> bool:
        return "reference" in built_in

    def function_for(self, context: AgentContext) -> AgentFunction:
        reference = context.built_in["reference"]
        assert isinstance(reference, ReferenceAgent)
        return replace(reference, parts=self._parts)


class ChangedAgent(ReferenceWith):
    """The reference, with one change."""

    def __init__(self, change: GeneratedChange) -> None:
        super().__init__(_parts(change))
        self._edits = change.edits

    async def run(self, context: AgentContext) -> AgentEnd:
        assert context.transport
        return await super().run(
            replace(context, transport=_EditingTransport(context.transport, self._edits))
        )


def _parts(change: GeneratedChange) -> Parts:
    """Returns the reference's parts, with those replaced that the change needs."""

    class ChangedJob(ItemJob):
        """A job that also takes the change's extra step, and edits its report."""

        async def run(self, item: Item) -> ItemReport:
            report = await super().run(item)
            if change.extra:
                finished = FinishedItem(
                    self.inputs, self.parts.of(Fhir).open(self.inputs, Parts()), item, report
                )
                report = await change.extra(finished) or report
            content = report.model_dump_json(exclude_none=True).encode()
            return ItemReport.model_validate_json(rewritten(REPORT, content, change.edits))

    class ChangedRegistration(RegistrationJob):
        """A registration that edits each HL7 message on its way out."""

        async def _exchange(self, message: bytes, attempt: int) -> hl7v2.Message:
            return await super()._exchange(rewritten("hl7", message, change.edits), attempt)

    return Parts(ChangedJob, ChangedRegistration, change.part)


class _EditingTransport(httpx.AsyncBaseTransport):
    """A transport that edits each request's body on its way out, as a bug in the agent's own code would."""

    def __init__(self, wire: httpx.AsyncBaseTransport, edits: tuple[RequestEdit, ...]) -> None:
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
