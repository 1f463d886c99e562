"""Several agents in one run, as a scoreboard's rows name them."""

from collections.abc import Mapping

from opseval.agents.base import Agent, AgentContext, AgentEnd


class Team(Agent):
    """The agent of each scenario of a run. The run's conditions must suit them all."""

    def __init__(self, by_scenario: Mapping[str, Agent]) -> None:
        self.by_scenario = by_scenario
        members = by_scenario.values()
        self.name = ", ".join(dict.fromkeys(each.name for each in members))
        self.is_built_in = all(each.is_built_in for each in members)
        self.can_use_memory = all(each.can_use_memory for each in members)
        self.must_run_alone = any(each.must_run_alone for each in members)
        self.secrets = {}
        for member in members:
            for name, secret in member.secrets.items():
                is_taken = self.secrets.get(name, secret) != secret
                self.secrets = {**self.secrets, f"{name}_{len(self.secrets)}" if is_taken else name: secret}

    def for_scenario(self, name: str) -> Agent:
        return self.by_scenario[name]

    async def run(self, context: AgentContext) -> AgentEnd:
        raise NotImplementedError("a trial is run by the member that `for_scenario` returns")


def names_by_scenario(agent: Agent) -> dict[str, str]:
    """Returns the name of each scenario's agent, or nothing if one agent takes them all."""
    return {name: each.name for name, each in agent.by_scenario.items()} if isinstance(agent, Team) else {}
