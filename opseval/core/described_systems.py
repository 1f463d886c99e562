"""Finds a system by name: a plug-in's, or one that a file in the project's `systems/` describes."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.model_system import AnyModelSystem
from opseval.core.operations import MODEL
from opseval.core.registry import SystemFiles, registry
from opseval.core.system import System

FOLDER = Path(files.FOLDERS["system"])
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
# These are paths beside the systems', names of ports, or causes in a report.
RESERVED_NAMES = ("clock", "report", "mcp", "opseval", "elsewhere", "upstream", "data", MODEL)

# Those that were read by their path or from a stored run, so that faults and agents can name them too.
_seen: dict[str, type[System]] = {}


class _KnownSystems(Mapping[str, type[System]]):
    """Every system that can be named here. A file is read only when its system is asked for."""

    def __getitem__(self, name: str) -> type[System]:
        if name in registry().reserved_systems:
            return registry().systems[name]
        if name == MODEL:
            return AnyModelSystem
        path = files.catalogue("system").get(name)
        return load_system(path) if path else _seen.get(name) or registry().systems[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> dict[str, None]:
        return dict.fromkeys((*registry().systems, *files.catalogue("system"), *_seen, MODEL))


known_systems: Mapping[str, type[System]] = _KnownSystems()


def system_files(beside: Path | None = None) -> dict[str, Path]:
    """Returns the files that describe systems, by name. `beside` is a scenario's file in any project."""
    nearby = files.named(beside.absolute().parent.parent / FOLDER) if beside else {}
    found = files.built_in("system") | nearby | files.named(FOLDER)
    taken = found.keys() & (registry().systems.keys() - registry().reserved_systems)
    if taken and beside in files.built_in("scenario").values():  # which means the plug-ins' own systems
        return {name: path for name, path in found.items() if name not in taken}
    return found


def load_system(path: Path) -> type[System]:
    """Returns the system that a file describes. Raises a UsageError that names the line of a mistake."""
    system = _read(path, files.read_bytes(path), tuple(map(files.read_bytes, _parents(path))))
    _seen[system.name] = system
    return system


def restore_system(name: str, content: Mapping[str, Any]) -> type[System]:
    """Returns a system as a stored run describes it.

    A stored run is no consent to contact a server, so only the project's own file can name one.
    """
    path = files.named(FOLDER).get(name)
    in_project = files.load("system", path).data if path and content.get("contacts") else {}
    _seen[name] = system_reader().restore(name, content, in_project)
    return _seen[name]


def check_name(name: str, path: Path, remedy: str) -> None:
    """Raises a UsageError if a described system can't have this name."""
    if name in registry().reserved_systems or name in RESERVED_NAMES:
        raise UsageError(f"{path}: opseval has its own {name}; {remedy}, such as our-{name}")
    if not NAME.fullmatch(name):
        raise UsageError(
            f"{path}: a system's name is a letter, then up to 39 letters, digits and hyphens; {remedy}"
        )


@lru_cache(maxsize=64)
def _read(path: Path, *_contents: object) -> type[System]:
    name = path.stem.lower()
    check_name(name, path, "give the file another name")
    return system_reader().read(name, files.load("system", path))


def _parents(path: Path) -> tuple[Path, ...]:
    """Returns the files that a file extends. Most extend none, and so need not be parsed to tell."""
    return files.load("system", path).paths[1:] if b"extends" in files.read_bytes(path) else ()


def system_reader() -> SystemFiles:
    reader = registry().first(lambda each: each.system_files)
    if reader is None:
        raise UsageError("no plug-in can read a file that describes a system")
    return reader
