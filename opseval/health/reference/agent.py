"""The reference agent: its parts, put together."""

from collections.abc import Mapping
from dataclasses import dataclass

from opseval.core.built_in import AgentInputs
from opseval.core.task import Report
from opseval.health.reference.channel import Channel
from opseval.health.reference.job import ItemFunction, ItemJob
from opseval.health.reference.parts import Parts
from opseval.health.systems.described.reference import open_described


@dataclass
class ReferenceAgent:
    """The reference for one workflow, or a mutant of it."""

    description: str
    parts: Parts
    do_item: ItemFunction  # the workflow's own steps
    channel_types: Mapping[str, type[Channel]]  # by system

    def __post_init__(self) -> None:
        self.__doc__ = self.description

    async def __call__(self, inputs: AgentInputs) -> Report:
        channels = list(filter(None, (self._open(name, inputs) for name in inputs.task.systems)))
        job = self.parts.of(ItemJob)(inputs, self.parts, channels, self.do_item)
        return Report(items=tuple([await job.run(item) for item in inputs.task.items]))

    def _open(self, system: str, inputs: AgentInputs) -> Channel | None:
        """Returns a client of a system, if it is a channel."""
        if system in self.channel_types:
            return self.channel_types[system].open(inputs, self.parts)
        return open_described(system, inputs, self.parts)
