"""A channel that takes the payer's questions and codes from the tables in the handbook."""

import re

from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import Channel
from opseval.health.reference.chart import Order
from opseval.health.reference.handbook_tables import table_under

DECISIONS = {"A1": "approved", "A6": "partial", "A3": "denied", "A4": "pended", "NA": "not-required"}


class HandbookChannel(Channel):
    """A channel whose protocol can't ask for the payer's questions and codes."""

    def __init__(self, inputs: AgentInputs) -> None:
        self.inputs = inputs
        self.access = inputs.task.systems[self.system]

    @property
    def questions(self) -> list[Json]:
        rows = self._table("The payer's questions")
        return [{"id": row[0].strip("`"), "when": dict(re.findall(r"(\w+)=(\S+)", row[2]))} for row in rows]

    async def code_for(self, order: Order, description: str) -> str | None:
        return next(
            (code for code, text in self._table("The payer's diagnosis codes") if text == description), None
        )

    def _table(self, heading: str) -> list[list[str]]:
        return table_under(heading, self.inputs.task.handbook)
