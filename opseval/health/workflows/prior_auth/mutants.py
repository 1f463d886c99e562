"""Mistakes in the steps of a prior authorization."""

from collections.abc import Sequence
from pathlib import Path

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in
from opseval.health.reference.channel import Channel, RequestStatus
from opseval.health.reference.chart import ChartReader, Order
from opseval.health.workflows.prior_auth.reference import PriorAuthJob


class NoLookup(PriorAuthJob):
    """Submits without looking at what the payer already holds."""

    async def on_file(self, order: Order) -> None:
        return None


class CodedOnly(PriorAuthJob):
    """Gives up on a diagnosis that has no coding."""

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str | None:
        return code_in(diagnosis, names.ICD10CM)


class PendedIsDone(PriorAuthJob):
    """Takes a pended request as finished."""

    async def wait_for_decision(
        self, chart: ChartReader, order: Order, status: RequestStatus
    ) -> RequestStatus:
        return status


class FirstCoding(PriorAuthJob):
    """Sends a diagnosis's first coding as its ICD-10-CM code."""

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str:
        return str(diagnosis["coding"][0]["code"])


class StartsOver(PriorAuthJob):
    """Notes in its state folder that nothing was on file, and trusts that after a restart."""

    async def on_file(self, order: Order) -> RequestStatus | None:
        checked = Path(self.inputs.task.state_dir, order.resource["id"])
        found = None if checked.exists() else await super().on_file(order)
        checked.touch()
        return found


class OnePortal(PriorAuthJob):
    """Takes every patient to the first portal."""

    def channels_for(self, order: Order) -> Sequence[Channel]:
        return self._channels[:1]
