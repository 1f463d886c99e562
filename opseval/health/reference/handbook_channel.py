"""A channel that takes the payer's questions and codes from the tables in the handbook."""

import re

from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import Channel
from opseval.health.reference.chart import Order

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
        """Returns the cells of each row of the handbook's table under this heading."""
        section = self.inputs.task.handbook.partition(f"### {heading}")[2].partition("\n#")[0]
        rows = [line for line in section.splitlines() if line.startswith("|")][2:]
        return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]
