"""The reference agent: its parts, put together."""

from dataclasses import dataclass

from opseval.reference.chart import Chart
from opseval.reference.client import Client, Surroundings
from opseval.reference.fhir import Fhir
from opseval.reference.portal import Portal
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.writer import Writer
from opseval.task import Report


@dataclass(frozen=True)
class Parts:
    client: type[Client] = Client
    chart: type[Chart] = Chart
    portal: type[Portal] = Portal
    writer: type[Writer] = Writer
    job: type[PriorAuth] = PriorAuth

    async def run(self, around: Surroundings) -> Report:
        fhir, portal = Fhir(around, self.client), self.portal(around, self.client)
        jobs = ((self.job(fhir, self.chart, portal, self.writer(fhir)), item) for item in around.task.items)
        return Report(items=tuple([await job.run(item) for job, item in jobs]))
