"""The reference agent: its parts, put together."""

from collections.abc import Mapping
from dataclasses import dataclass

from opseval.core.built_in import AgentInputs
from opseval.core.task import Report
from opseval.health.reference.channel import Channel
from opseval.health.reference.job import ItemFunction, ItemJob
from opseval.health.reference.parts import Parts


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
        offered = (self.channel_types[name] for name in inputs.task.systems if name in self.channel_types)
        channels = [each.open(inputs, self.parts) for each in offered]
        job = self.parts.of(ItemJob)(inputs, self.parts, channels, self.do_item)
        return Report(items=tuple([await job.run(item) for item in inputs.task.items]))
