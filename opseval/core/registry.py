"""Finds the plug-ins, and keeps what they add by name."""

import importlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from opseval.core.errors import UsageError
from opseval.core.operations import COMMON_OPERATIONS
from opseval.core.plugin_problems import problems_in
from opseval.core.templates import PACKAGE
from opseval.core.witness import CheckWitness, ScenarioProof, SystemProof

if TYPE_CHECKING:
    from pydantic import BaseModel

    from opseval.core.files import Document
    from opseval.core.system import System
    from opseval.faults.effects.base import Effect
    from opseval.proxy.upstream.forwarder import Forwarding
    from opseval.proxy.upstream.settings import Staging, StagingSettings
    from opseval.reports.benchmarks import BenchmarkSummary
    from opseval.self_test.changes import ChangedTrial
    from opseval.workflows.scenario import Scenario
    from opseval.workflows.workflow import Workflow

ENTRY_POINT_GROUP = "opseval.plugins"
BUNDLED = ("*/plugin.py", "*/systems/*/plugin.py", "*/workflows/*/plugin.py")  # in the order of loading
Value = TypeVar("Value")

_project_modules: dict[str, Path] = {}  # each with the folder of the `opseval.toml` that names it


@dataclass(frozen=True)
class SystemFiles:
    """How a plug-in reads the files in a project's `systems/`."""

    file_type: "type[BaseModel]"
    read: Callable[[str, "Document"], "type[System]"]  # given the system's name
    # Given the name, the system's stored `source`, and the content of the project's file, if it has one.
    restore: Callable[[str, Mapping[str, Any], Mapping[str, Any]], "type[System]"]
    proof: Callable[["type[System]"], SystemProof]
    operations: Mapping[str, str]  # those that such a system may have, with their descriptions
    committing: Collection[str]


@dataclass(frozen=True)
class ScenarioKind:
    """A kind of file that stands for a scenario, and that a scenario may extend, such as a therapy's."""

    name: str
    folder: str
    file_type: "type[BaseModel]"
    as_scenario: Callable[["Document"], dict[str, Any]]  # returns the content of a scenario's file
    proof: Callable[["Scenario"], ScenarioProof]


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What a package adds to opseval. Its module holds one, named `PLUGIN`."""

    systems: Sequence["type[System]"] = ()
    workflows: Sequence["Workflow"] = ()
    effects: Mapping[str, "type[Effect]"] = field(default_factory=dict)
    # It may have `scenarios`, `faults`, `proxies` and `scoreboards`, whose files then count as built in.
    folder: Path | None = None
    # Whether another plug-in, or a project's file, may take one of its names. So a new one breaks nobody.
    yields_names: bool = False

    # For the self-test: trials that prove the checks, and changes that are made to passing trials by rote.
    witnesses: Sequence[CheckWitness] = ()
    changes: Callable[[datetime], Iterable["ChangedTrial"]] | None = None
    # For `opseval check`, by suffix. Each reads a file, and returns a note on it or raises a UsageError.
    file_readers: Mapping[str, Callable[[Path], str]] = field(default_factory=dict)
    # The system that stands for the user's own server under `opseval proxy`.
    upstream: Callable[["Forwarding"], "System"] | None = None
    # Connects a run, given its id, to the server that a profile names for scenarios.
    staging: Callable[["StagingSettings", str], AbstractAsyncContextManager["Staging"]] | None = None
    system_files: SystemFiles | None = None
    scenario_kinds: Sequence[ScenarioKind] = ()
    benchmarks: "BenchmarkSummary | None" = None


class Registry:
    """All that the plug-ins add. No two may use one name, unless one of them yields its names."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.plugins = tuple(plugins)
        systems = [system for plugin in self.plugins for system in plugin.systems]
        self.systems = self.named("system", lambda plugin: ((each.name, each) for each in plugin.systems))
        self.workflows = self.named(
            "workflow", lambda plugin: ((each.name, each) for each in plugin.workflows)
        )
        # A project's file may describe a system of any other name.
        self.reserved_systems = {
            each.name for plugin in self.plugins if not plugin.yields_names for each in plugin.systems
        }
        self.scenario_kinds = {each.name: each for plugin in self.plugins for each in plugin.scenario_kinds}
        self.witnesses = [witness for plugin in self.plugins for witness in plugin.witnesses]
        offering: list[type[System] | SystemFiles] = [*systems]
        offering += (plugin.system_files for plugin in self.plugins if plugin.system_files)
        self.committing = frozenset(name for each in offering for name in each.committing)
        self.operations = dict(COMMON_OPERATIONS)  # the description of each
        for each in offering:
            for name, description in each.operations.items():
                self.operations.setdefault(name, description)
        for name in sorted(self.committing - self.operations.keys()):
            raise UsageError(f"a system has {name!r} as `committing`, and none has it among its `operations`")

    @cached_property
    def resource_types(self) -> frozenset[str]:
        return frozenset(name for each in self.systems.values() for name in each.resource_types())

    def named(
        self,
        kind: str,
        pairs_of: Callable[[Plugin], Iterable[tuple[str, Value]]],
        engines: Iterable[tuple[str, Value]] = (),
    ) -> dict[str, Value]:
        """Returns the engine's and the plug-ins' things of a kind, by name. Raises UsageError at a clash."""
        firm = (pair for each in self.plugins if not each.yields_names for pair in pairs_of(each))
        yielding = (pair for each in self.plugins if each.yields_names for pair in pairs_of(each))
        found = _by_name(kind, (*engines, *firm))
        return found | {name: each for name, each in _by_name(kind, yielding).items() if name not in found}

    def first(self, part: Callable[[Plugin], Value | None]) -> Value | None:
        """Returns that part of the first plug-in which has it."""
        return next(filter(None, map(part, self.plugins)), None)


@cache
def registry() -> Registry:
    """Returns the registry. The first call imports the plug-ins."""
    plugins = {id(each): each for each in _plugins()}  # one may be both installed and named
    return Registry(plugins.values())


def add_project_plugins(modules: Iterable[str], folder: Path) -> None:
    """Adds the modules that a project names, for the rest of this process. None is imported yet."""
    for module in modules:
        if module not in _project_modules:
            _project_modules[module] = folder.resolve()
            registry.cache_clear()


def _by_name(kind: str, named: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Returns the pairs as a dict. Raises a UsageError if a name is used twice."""
    found: dict[str, Value] = {}
    for name, value in named:
        if found.setdefault(name, value) is not value:
            raise UsageError(f"two plug-ins have the {kind} {name!r}; rename one, or uninstall it")
    return found


def registry_for(path: Path | None) -> Registry:
    """Returns what the names in a file mean. In one of opseval's own, they never mean a user's plug-in."""
    return _bundled() if path and PACKAGE.resolve() in path.resolve().parents else registry()


@cache
def _bundled() -> Registry:
    # They are found by their files, so that a checkout works without being installed again.
    paths = (path for pattern in BUNDLED for path in sorted(PACKAGE.glob(pattern)))
    return Registry(_load(".".join(each.relative_to(PACKAGE.parent).with_suffix("").parts)) for each in paths)


def _plugins() -> Iterator[Plugin]:
    yield from _bundled().plugins
    for entry_point in sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.name):
        yield _load(entry_point.value)
    for module, folder in _project_modules.items():
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        yield _load(module)


def _load(name: str) -> Plugin:
    """Returns the plug-in that `module` or `module:attribute` names."""
    module, _, attribute = name.partition(":")
    try:
        plugin = getattr(importlib.import_module(module), attribute or "PLUGIN", None)
    except Exception as error:
        raise UsageError(f"can't load the plug-in {name}: {type(error).__name__}: {error}") from error
    if not isinstance(plugin, Plugin):
        raise UsageError(f"the plug-in {name} needs `{attribute or 'PLUGIN'} = opseval.plugin.Plugin(…)`")
    for problem in problems_in(plugin.systems, plugin.workflows):
        raise UsageError(f"the plug-in {name} is incomplete: {problem}")
    return plugin
