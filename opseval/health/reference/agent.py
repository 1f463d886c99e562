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
    chart_parts: Mapping[str, tuple[type, ...]]  # by each system that can stand in for `fhir`

    def __post_init__(self) -> None:
        self.__doc__ = self.description

    async def __call__(self, inputs: AgentInputs) -> Report:
        channels = list(filter(None, (self._open(name, inputs) for name in inputs.task.systems)))
        job = self.parts.of(ItemJob)(inputs, self._parts_for(inputs), channels, self.do_item)
        return Report(items=tuple([await job.run(item) for item in inputs.task.items]))

    def _parts_for(self, inputs: AgentInputs) -> Parts:
        """Returns its parts, with those of the system that stands in for `fhir` if the task lacks that."""
        systems = () if "fhir" in inputs.task.systems else inputs.task.systems
        own = (part for name in systems for part in self.chart_parts.get(name, ()))
        return Parts(*own, *self.parts.replacements)

    def _open(self, system: str, inputs: AgentInputs) -> Channel | None:
        """Returns a client of a system, if it is a channel."""
        described = open_described(system, inputs, self.parts)
        if described or system not in self.channel_types:
            return described
        return self.channel_types[system].open(inputs, self.parts)
