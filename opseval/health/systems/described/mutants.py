"""Mistakes on a described API."""

import uuid
from typing import Any

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import GetValue, RequestStatus
from opseval.health.reference.chart import Order
from opseval.health.reference.client import Landed
from opseval.health.reference.writer import Writer
from opseval.health.systems.described.api import INBOX_PATH
from opseval.health.systems.described.reference import DescribedApi
from opseval.health.systems.described.routes import Answer, Route
from opseval.patterns.reading import Values


class NewKey(DescribedApi):
    """Sends a write again with a new idempotency key, and without looking whether it landed."""

    async def write(self, route: Route, values: Values, landed: Landed) -> Answer:
        return await self.client.call(route, lambda: values | {"idempotency_key": str(uuid.uuid4())})


class FirstPageOnly(DescribedApi):
    """Reads only the first page of the payer's list."""

    def next_page(self, route: Route, page: Values, answer: Answer, count: int) -> None:
        return None


class AcceptedIsApproved(DescribedApi):
    """Takes any submission that the API accepts for an approval."""

    async def status_after(self, order: Order, result: Values) -> RequestStatus:
        return await super().status_after(order, result | {"decision": "approved"})


class WebhookOnly(DescribedApi):
    """Waits for its webhook, and never looks the request up."""

    async def poll_instead(self, order: Order) -> Values:
        return {}


class ResubmitsInSilence(NewKey):
    """Submits again when no webhook comes at once."""

    _get_value: GetValue | None = None

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        self._get_value = get_value
        return await super().submit(order, get_value)

    async def poll_instead(self, order: Order) -> Values:
        if get_value := self._get_value:
            self._get_value = None
            await super().submit(order, get_value)
        return await super().poll_instead(order)


class NotePerWebhook(Writer):
    """Files a note for each webhook that it got."""

    async def file_note(self, task: Json, result: dict[str, Any]) -> None:
        inputs = self.fhir.client.inputs
        inboxes = [
            each["url"] + INBOX_PATH for each in inputs.task.systems.values() if "webhook_secret" in each
        ]
        webhooks = [body for url in inboxes for body in (await inputs.http.get(url)).json()]
        for number in range(max(1, len(webhooks))):
            await super().file_note(task | {"id": f"{task['id']}-{number}"}, result)
