"""The reference agent: its parts, put together."""

from collections.abc import Callable
from dataclasses import dataclass

from opseval.reference.browser import Browser
from opseval.reference.channel import Channel
from opseval.reference.chart import Chart
from opseval.reference.client import Client, Surroundings
from opseval.reference.clinical import Clinical
from opseval.reference.fhir import Fhir
from opseval.reference.job import Job
from opseval.reference.pages import Pages
from opseval.reference.pas import Pas
from opseval.reference.phone import Phone
from opseval.reference.portal import Portal
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.registration import Registration
from opseval.reference.writer import Writer
from opseval.reference.x12 import X12
from opseval.task import Report


@dataclass(frozen=True)
class Parts:
    client: type[Client] = Client
    fhir: type[Fhir] = Fhir
    chart: type[Chart] = Chart
    portal: type[Portal] = Portal
    browser: type[Browser] = Browser
    pages: type[Pages] = Pages
    x12: type[X12] = X12
    pas: type[Pas] = Pas
    phone: type[Phone] = Phone
    writer: type[Writer] = Writer
    prior_auth: type[PriorAuth] = PriorAuth
    registration: type[Registration] = Registration
    clinical: type[Clinical] = Clinical
    job: type[Job] = Job

    async def run(self, around: Surroundings) -> Report:
        channels = [channel for system in around.task.systems if (channel := self._channel(system, around))]
        job = self.job(around, self, self.fhir(around, self.client), channels)
        return Report(items=tuple([await job.run(item) for item in around.task.items]))

    def _channel(self, system: str, around: Surroundings) -> Channel | None:
        if system == "portal" and "openapi_url" not in around.task.systems[system]:
            return self.pages(self.browser(around, self.client))
        kinds: dict[str, Callable[[Surroundings, type[Client]], Channel]] = {
            "portal": self.portal,
            "clearinghouse": self.x12,
            "pas": self.pas,
            "phone": self.phone,
        }
        return kinds[system](around, self.client) if system in kinds else None
