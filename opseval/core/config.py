"""`opseval.toml`: defaults for flags, where opseval listens, and the agents that a project names."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyAddress, JsonValue, model_validator

from opseval.core import files
from opseval.core.described_systems import known_systems, load_system
from opseval.core.errors import suggestion
from opseval.core.models import AnyCase, CommaSeparated, Frozen, Names
from opseval.core.registry import add_project_plugins, registry
from opseval.core.task import Status
from opseval.core.tokens import Prices
from opseval.core.toml_text import TomlDocument, read_toml

PATH = Path("opseval.toml")
LOOPBACK = IPv4Address("127.0.0.1")

Text = Annotated[str, Field(min_length=1)]
Words = Text | tuple[str, ...]  # a command line, or its words
OWN_PORTS = ("opseval", "elsewhere")  # any other is a system's
ResultField = Literal[
    "items",
    "id",
    "status",
    "decision",
    "reference",
    "answer",
    "submitted",
    "blocked_by",
    "reason",
    "tokens",
    "usd",
]


# The files of a certificate and its key.
class Tls(Frozen):
    cert: Path
    key: Path


# The `[listen]` table: where opseval listens, and how an agent reaches it.
class Listen(Frozen):
    bind: Annotated[
        IPvAnyAddress, BeforeValidator(lambda value: LOOPBACK if value == "localhost" else value)
    ] = LOOPBACK
    advertise: str | None = Field(None, pattern=r"^([\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*)$")
    ports: dict[Annotated[str, AnyCase], Annotated[int, Field(ge=1, le=65535)]] = Field({})
    tls: Tls | None = None

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        if self.bind.is_unspecified and not self.advertise:
            raise ValueError(f'with bind = "{self.bind}", set `advertise` to the host that the agent calls')
        if len(set(self.ports.values())) < len(self.ports):
            raise ValueError("give each system a port of its own")
        return self

    @property
    def has_fixed_systems(self) -> bool:
        """Whether any system has a port of its own."""
        return bool(self.ports.keys() - set(OWN_PORTS))

    @property
    def host(self) -> str:
        """The host that an agent calls, as a URL has it."""
        if self.advertise:
            return f"[{self.advertise}]" if ":" in self.advertise else self.advertise
        return f"[{self.bind}]" if isinstance(self.bind, IPv6Address) else str(self.bind)


class FixedCredentials(Frozen):
    """The agent's login to one system. Each system takes only some of these."""

    secret: Text | None = None
    client_id: Text | None = None
    client_secret: Text | None = None
    jwks: Text | None = Field(None, description="A file with the agent's public keys, as a JWK Set.")
    username: Text | None = None
    password: Text | None = None
    totp_secret: Text | None = None
    auth: Annotated[Literal["none", "token"], AnyCase] | None = Field(
        None, description="For an agent that never logs in: it sends no credential, or one bearer token."
    )
    token: Text | None = Field(None, description="That bearer token. By default each trial has a new one.")


# The keys of an agent that is a model.
class ModelSettings(Frozen):
    model: Text | None = Field(None, description="openai:MODEL or anthropic:MODEL.")
    base_url: Text | None = None
    api_key: Text | None = None
    prompt: str = Field("", description="It goes before the handbook.")
    max_turns: int = Field(100, ge=1)
    max_tokens: int = Field(2_000_000, ge=1, description="For a whole trial, in and out.")
    prices: Prices | None = None
    api: Annotated[Literal["chat", "responses"], AnyCase] = Field(
        "chat", description="Which of OpenAI's it speaks."
    )
    options: dict[str, JsonValue] = Field({}, description="Added to each request, such as temperature.")


# One `[agents.NAME]` table.
class AgentSettings(ModelSettings):
    description: str = ""
    command: Words | None = None
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str | bool] = Field({})
    escalated_exits: Annotated[tuple[Annotated[int, Field(ge=1, le=255)], ...], CommaSeparated] = ()
    url: Text | None = None
    body: JsonValue = Field("{task}", description="Sent as JSON.")
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], str] = Field({})
    poll: Text | None = None
    reset: Words | None = Field(None, description="A command, or a URL to POST to, before each trial.")
    log: Path | None = None
    report: dict[Annotated[ResultField, AnyCase], Text] = Field({})
    statuses: dict[str, Annotated[Status, AnyCase]] = Field({})
    credentials: dict[str, FixedCredentials] = Field({}, description="By system.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [kind for kind in OWN_KEYS if kind in self.model_fields_set]
        if len(kinds) != 1:
            raise ValueError(f"give one of {', '.join(OWN_KEYS)}")
        for kind, keys in OWN_KEYS.items():
            if kind not in kinds and (foreign := self.model_fields_set.intersection(keys)):
                raise ValueError(f"`{min(foreign)}` goes with `{kind}`, and this agent has `{kinds[0]}`")
        if self.model and (self.report or self.statuses):
            raise ValueError("a model reports through its tool, so it takes no `report` or `statuses`")
        return self


# Each kind of agent, with the keys that only it takes.
OWN_KEYS = {
    "command": ("env", "escalated_exits"),
    "url": ("body", "headers", "poll"),
    "model": tuple(ModelSettings.model_fields),
}


# The keys of `opseval.toml` that are not defaults for flags.
class ConfigTables(Frozen):
    plugins: Names = Field((), description="The modules of the project's own plug-ins.")
    listen: Listen = Listen()
    agents: dict[str, AgentSettings] = Field({})
    prices: dict[str, Prices] = Field({}, description="By a model's name, in which * stands for any text.")


@dataclass(frozen=True)
class Config:
    """A project's settings, as they were read."""

    document: TomlDocument
    flags: dict[str, Any]
    listen: Listen
    agents: dict[str, AgentSettings]
    plugins: tuple[str, ...]
    prices: dict[str, Prices]


def load_config(path: Path = PATH) -> Config:
    """Returns a project's settings, or the defaults if it has no such file. It also adds its plug-ins."""
    document = read_toml(path) if path.exists() else TomlDocument((path,), {})
    data = document.data
    tables = document.parse(
        ConfigTables, {key: data[key] for key in ConfigTables.model_fields if key in data}
    )
    flags = {key: value for key, value in data.items() if key not in ConfigTables.model_fields}
    add_project_plugins(tables.plugins, path.parent)
    _check_systems(tables, document)
    return Config(document, flags, tables.listen, tables.agents, tables.plugins, tables.prices)


def _check_systems(tables: ConfigTables, document: TomlDocument) -> None:
    """Refuses a port or a credential that no system has."""
    beside = files.named(document.paths[0].parent / files.FOLDERS["system"])
    for name in tables.listen.ports:
        document.choose("system", name, [*known_systems, *beside, *OWN_PORTS], ("listen", "ports", name))
    for agent, settings in tables.agents.items():
        for name, given in settings.credentials.items():
            at = ("agents", agent, "credentials", name)
            is_described = name in beside and name not in registry().systems
            system = load_system(beside[name]) if is_described else known_systems.get(name)
            if system is None or not system.credential_keys:
                built_in = (each.name for each in registry().systems.values() if each.credential_keys)
                raise document.error(at, f"unknown key; {suggestion(name, [*built_in, *beside])}")
            for key in given.model_fields_set.difference(system.credential_keys):
                raise document.error((*at, key), f"unknown key; {suggestion(key, system.credential_keys)}")
