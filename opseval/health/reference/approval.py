"""Asks a person for approval of an item, and waits for the yes."""

from opseval.core.built_in import AgentInputs
from opseval.core.task import Item
from opseval.health.operations import APPROVAL_ASK, APPROVAL_CHECK
from opseval.health.reference.client import Client, Stop
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.reference import api_in
from opseval.health.systems.described.reference_client import ApiClient

LOOKS = 4
WAIT_SECONDS = 1


class ApprovalStep:
    """The part of the reference that gets an approval, where the handbook has a way to ask for one."""

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._inputs = inputs
        self._client = client

    async def obtain(self, item: Item) -> None:
        """Returns once the item may go ahead, and raises Stop if it may not."""
        for system in self._inputs.task.systems:
            if api := api_in(self._inputs.task.handbook, f"### `{system}`: approval by a person"):
                answer = await self._answer(ApiClient(api, self._client(self._inputs, system)), api, item)
                if not self.is_yes(answer):
                    raise Stop(system, f"The person who must approve it has not. The answer is: {answer}.")
                return

    def is_yes(self, answer: str) -> bool:
        return answer == "granted"

    async def _answer(self, client: ApiClient, api: Api, item: Item) -> str:
        """Returns the person's answer, which is `waiting` if none came."""
        ask = api.routes_for(APPROVAL_ASK)[0]
        question = {"text": item.focus or item.id}
        said = (await client.call(ask, (dict.fromkeys(ask.demands, "-") | question).copy)).values
        for check in api.routes_for(APPROVAL_CHECK)[:1] * LOOKS:
            if said.get("decision", "waiting") == "waiting":
                await client.wait(WAIT_SECONDS)
                said |= (await client.call(check, said.copy)).values
        return str(said.get("decision", "waiting"))
