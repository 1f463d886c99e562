"""The reference agent: its parts, put together."""

from dataclasses import dataclass

from opseval.reference.browser import Browser
from opseval.reference.channel import Channel
from opseval.reference.chart import Chart
from opseval.reference.client import Client, Surroundings
from opseval.reference.fhir import Fhir
from opseval.reference.pages import Pages
from opseval.reference.portal import Portal
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.writer import Writer
from opseval.task import Report


@dataclass(frozen=True)
class Parts:
    client: type[Client] = Client
    fhir: type[Fhir] = Fhir
    chart: type[Chart] = Chart
    portal: type[Portal] = Portal
    browser: type[Browser] = Browser
    pages: type[Pages] = Pages
    writer: type[Writer] = Writer
    job: type[PriorAuth] = PriorAuth

    async def run(self, around: Surroundings) -> Report:
        fhir = self.fhir(around, self.client)
        jobs = (
            (self.job(fhir, self.chart, self._channel(around), self.writer(fhir)), item)
            for item in around.task.items
        )
        return Report(items=tuple([await job.run(item) for job, item in jobs]))

    def _channel(self, around: Surroundings) -> Channel:
        if "openapi_url" in around.task.systems["portal"]:
            return self.portal(around, self.client)
        return self.pages(self.browser(around, self.client))
