"""The ways to attach an agent."""

import difflib
import shutil
from collections.abc import Mapping

from opseval.agents.base import Agent
from opseval.agents.built_in import built_in_agents
from opseval.agents.command import parse_command
from opseval.agents.configured import ConfiguredAgent
from opseval.agents.function import parse_function
from opseval.agents.providers import Model, find_model, is_model
from opseval.agents.service import ServiceAgent, is_url
from opseval.agents.settings import AgentTable
from opseval.agents.team import Team
from opseval.agents.tool_loop import ToolLoop
from opseval.agents.translation import Translation
from opseval.core.config import Config, ModelSettings, load_config
from opseval.core.errors import UsageError, choose


def attach(text: str, config: Config | None = None, *, is_model_proxied: bool = False) -> Agent:
    """Returns the agent that an `--agent` value names. A project's name wins over a built-in one."""
    name = text.strip()
    config = config or load_config()
    built_in = built_in_agents()
    known = [*config.agents, *built_in]
    if name.startswith("py:"):
        return parse_function(name)
    if is_model(name):
        return ToolLoop(name, find_model(ModelSettings(model=name), is_proxied=is_model_proxied))
    if "://" in name.partition(" ")[0]:
        if not is_url(name) or "{" in name:
            raise UsageError(
                f"can't read the agent {name!r}; write a service like http://localhost:8080/jobs"
            )
        return ConfiguredAgent(name, ServiceAgent(name, name), Translation())
    if _is_meant_as_name(name, known):
        name = choose("agent", name, known)
        return (
            AgentTable(config, name).agent(is_model_proxied=is_model_proxied)
            if name in config.agents
            else built_in[name]
        )
    return parse_command(name)


def attach_team(
    names: Mapping[str, str], config: Config | None = None, *, is_model_proxied: bool = False
) -> Team:
    """Returns the team that has these agents, which are named by scenario."""
    members = {
        name: attach(name, config, is_model_proxied=is_model_proxied)
        for name in dict.fromkeys(names.values())
    }
    return Team({scenario: members[name] for scenario, name in names.items()})


def _is_meant_as_name(text: str, known: list[str]) -> bool:
    """Whether the text is an agent's name, even a misspelt one, rather than a command."""
    if text.lower() in map(str.lower, known) or text.lower().startswith("mutant:"):
        return True
    is_close = bool(difflib.get_close_matches(text, known, cutoff=0.7))
    return is_close and " " not in text and not shutil.which(text)


def model_named(text: str, option: str) -> Model:
    """Returns the model for `PROVIDER:MODEL`, or for the name of a model in `opseval.toml`."""
    config = load_config()
    if is_model(text):
        return find_model(ModelSettings(model=text.strip()))
    for name, settings in config.agents.items():
        if name.lower() == text.strip().lower() and settings.model:
            return AgentTable(config, name).model()
    raise UsageError(f"{option} must be a model here: openai:MODEL, anthropic:MODEL, or one in opseval.toml")
