"""One run's use of a staging server: each trial's chart is put there, and removed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from opseval.core.errors import UsageError
from opseval.core.models import counted
from opseval.core.system import System
from opseval.core.world import World
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.systems.staging.resources import RUN_TAG, StagedResources
from opseval.health.systems.staging.server import StagingError, StagingServer
from opseval.health.systems.staging.system import StagedFhir
from opseval.health.world.world import HealthWorld
from opseval.proxy.upstream.client import upstream_client
from opseval.proxy.upstream.settings import StagingSettings


@dataclass(frozen=True)
class _StagedChart:
    """One trial's chart on the server."""

    resources: StagedResources

    @property
    def systems(self) -> Mapping[str, Callable[[Any, str], System]]:
        return {"fhir": partial(StagedFhir, self.resources)}

    async def close(self) -> None:
        await self.resources.close()


class FhirStaging:
    """A FHIR server that holds the trials' charts in place of opseval's own."""

    def __init__(self, server: StagingServer) -> None:
        self._server = server
        self._leftovers: list[str] = []  # for each trial whose resources could not be removed, why not
        self._fixed_ids = asyncio.Lock()  # a user's chart has the same ids in every trial

    @property
    def notes(self) -> Sequence[str]:
        if not self._leftovers:
            return []
        return [
            f"The resources of {counted(len(self._leftovers), 'trial')} may be left on the staging server "
            f"({self._leftovers[0]}). Find them with _tag={RUN_TAG}|{self._server.run_id}."
        ]

    @asynccontextmanager
    async def trial(self, world: World) -> AsyncIterator[_StagedChart]:
        if not isinstance(world, HealthWorld):
            raise UsageError("this scenario has no chart for the profile's upstream; use another profile")
        if world.has_chart_rules or any("fhir" in each.stands_in_for for each in world.system_types.values()):
            raise UsageError("only opseval's own server can hold this scenario's chart; use another profile")
        async with self._fixed_ids if world.own_chart else nullcontext():
            resources = StagedResources(self._server)
            try:
                await resources.put(list(world.chart))
                yield _StagedChart(resources)
            finally:
                await self._remove(resources)

    async def _remove(self, resources: StagedResources) -> None:
        """Removes what it can. A failure changes no verdict, since a trial that ran again might hide harm."""
        try:
            await resources.clear()
        except (StagingError, FhirError) as error:
            self._leftovers.append(str(error)[:300])


@asynccontextmanager
async def connect(settings: StagingSettings, run_id: str) -> AsyncIterator[FhirStaging]:
    async with upstream_client() as client:
        yield FhirStaging(StagingServer(client, settings, run_id))
