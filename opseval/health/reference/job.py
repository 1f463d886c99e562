"""One item, whatever its workflow: does its work, and reports."""

from collections.abc import Awaitable, Callable, Sequence

from opseval.core.built_in import AgentInputs
from opseval.core.task import Item, ItemReport
from opseval.health.reference.approval import ApprovalStep
from opseval.health.reference.channel import Channel
from opseval.health.reference.client import Client, Stop
from opseval.health.reference.parts import Parts
from opseval.health.systems.fhir.reference import Fhir

ItemFunction = Callable[["ItemJob", Item], Awaitable[ItemReport]]


class ItemJob:
    """The clients that an item's work needs. A Stop in that work becomes an escalation."""

    def __init__(
        self, inputs: AgentInputs, parts: Parts, channels: Sequence[Channel], do_item: ItemFunction
    ) -> None:
        self.inputs = inputs
        self.parts = parts
        self.fhir = parts.of(Fhir).open(inputs, parts)
        self.channels = channels
        self._do_item = do_item

    async def run(self, item: Item) -> ItemReport:
        try:
            await self.parts.of(ApprovalStep)(self.inputs, self.parts.of(Client)).obtain(item)
            return await self._do_item(self, item)
        except Stop as stop:
            return self.escalate(item, stop)

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        """Returns an escalation. `submitted` is null, since it can't know what it did before a restart."""
        return ItemReport(id=item.id, status="escalated", reason=str(stop), blocked_by=stop.blocked_by)
