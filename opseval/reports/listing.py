"""What exists, by kind: names with their descriptions."""

from collections.abc import Callable, Mapping
from functools import partial

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from opseval.agents.built_in import built_in_agents
from opseval.core import config, files
from opseval.core.described_systems import known_systems
from opseval.core.registry import registry
from opseval.core.scoreboard import load_scoreboard
from opseval.faults.catalogue import read_file
from opseval.faults.effects import all_effects
from opseval.proxy.profile import load_profile
from opseval.reports.text import inert
from opseval.scoring.checks import listed_checks
from opseval.workflows.scenario_file import load_scenario


def _scenarios(kind: str = "scenario") -> dict[str, str]:
    scenarios = (load_scenario(str(path)) for path in files.catalogue(kind).values())
    return {each.name: f"{each.description} Cases: {', '.join(each.cases)}." for each in scenarios}


def _systems() -> dict[str, str]:
    return {
        name: each.description or (each.__doc__ or "").partition("\n")[0]
        for name, each in known_systems.items()
    }


def _agents() -> dict[str, str]:
    named = {
        name: each.description or f"In {config.PATH}." for name, each in config.load_config().agents.items()
    }
    return named | {name: each.description for name, each in built_in_agents().items() if name not in named}


KINDS: dict[str, Callable[[], dict[str, str]]] = {
    "scenarios": _scenarios,
    "systems": _systems,
    "faults": lambda: {
        name: read_file(path)[0].description for name, path in files.catalogue("fault").items()
    },
    "effects": lambda: {
        name: (effect.__doc__ or "").partition("\n")[0] for name, effect in all_effects().items()
    },
    "operations": lambda: registry().operations,
    "checks": lambda: {name: check.description for name, check in listed_checks().items()},
    "proxies": lambda: {name: load_profile(name).description for name in files.catalogue("proxy")},
    "scoreboards": lambda: {
        name: load_scoreboard(name).description for name in files.catalogue("scoreboard")
    },
    "agents": _agents,
}


def kinds() -> dict[str, Callable[[], dict[str, str]]]:
    """Returns what lists each kind, with the kinds of file that plug-ins add."""
    added = {each.folder: partial(_scenarios, name) for name, each in registry().scenario_kinds.items()}
    return KINDS | added


def print_listing(listings: Mapping[str, Mapping[str, str]], console: Console) -> None:
    for number, (kind, rows) in enumerate(listings.items()):
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", no_wrap=True)
        for name, description in rows.items():
            table.add_row(inert(name), inert(description))
        console.print(f"\n{kind}" if number else kind, style="bold")
        console.print(Padding(table, (0, 0, 0, 2), expand=False))
