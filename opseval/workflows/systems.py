"""Finds the systems that a scenario names, and refuses those that don't suit its workflow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.core.described_systems import load_system, restore_system, system_files
from opseval.core.errors import UsageError
from opseval.core.registry import registry_for
from opseval.core.system import System
from opseval.workflows.workflow import Workflow


def systems_of(
    names: Sequence[str],
    workflow: Workflow,
    document: files.Document,
    stored: Mapping[str, Mapping[str, Any]],
) -> dict[str, type[System]]:
    """Returns the systems that a scenario's file offers, by name. `stored` has a stored run's."""
    built_in = registry_for(next(iter(document.paths), None)).systems
    described = system_files(document.paths[0]) if document.paths else {}
    fitting = [name for name, each in built_in.items() if issubclass(workflow.world_type, each.world_type)]
    known = [*(fitting if workflow.instruction else workflow.needs), *described, *stored]
    chosen = [document.choose("system", each, known, ("systems",)) for each in names] or workflow.needs
    of_plugins = {name: built_in[name] for name in chosen if name in built_in}
    if lacking := [
        each for each in workflow.needs if not (each in chosen or workflow.meeting(each, of_plugins))
    ]:
        raise document.error(("systems",), f"{workflow.name} can't be done without {lacking[0]}; add it")
    systems = {}
    for name in chosen:
        if name in stored:
            systems[name] = restore_system(name, stored[name])
        elif name in described:
            systems[name] = load_fitting(described[name], workflow)
        elif name in built_in:
            systems[name] = built_in[name]
        else:
            problem = f"{workflow.name} needs the system {name}, which no plug-in has"
            raise document.error(("workflow",), problem)
    return systems


def described_for(workflow: Workflow) -> dict[str, Path]:
    """Returns the files that describe systems, by name, unless the workflow's own are all that it takes."""
    return system_files(None) if workflow.instruction else {}


def load_fitting(path: Path, workflow: Workflow) -> type[System]:
    """Returns the system that a file describes. Raises a UsageError if it can't serve the workflow."""
    system = load_system(path)
    if not issubclass(workflow.world_type, system.world_type) or (
        system.is_channel and not workflow.instruction
    ):
        raise UsageError(f"{path}: the workflow {workflow.name} has nothing for this system to serve")
    return system
