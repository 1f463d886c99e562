"""Reads a scenario from its file, or from a stored run."""

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.registry import registry, registry_for
from opseval.workflows.scenario import Scenario, ScenarioFile, ScenarioSource


def load_scenario(name: str) -> Scenario:
    """Returns the scenario with this name or path."""
    path = files.find("scenario", name)
    document = files.load("scenario", path)
    if not isinstance(
        document.data.get("workflow"), str
    ):  # its key may be misspelt, which is the better clue
        widest_type = max(file_types(), key=lambda each: len(each.model_fields))
        document.parse(widest_type, document.data)
    workflows = registry_for(path).workflows
    listed = [name for name, each in workflows.items() if each.is_listed]
    chosen = document.choose("workflow", document.data["workflow"], listed, ("workflow",))
    workflow = workflows[chosen]
    return (workflow.scenario_type or Scenario).read(path.stem.lower(), workflow, document, None)


def load_built_in_scenario(name: str) -> Scenario:
    """Returns the scenario that opseval's own files mean by this name."""
    return load_scenario(files.as_built_in("scenario", name))


def restore_scenario(name: str, source: ScenarioSource, *, is_exported: bool = False) -> Scenario:
    """Returns a scenario as it was run."""
    workflow = registry().workflows.get(source.content["workflow"])
    if workflow is None:
        raise UsageError(
            f"{name} needs the plug-in that has the workflow {source.content['workflow']!r}; "
            "install it, or name it under `plugins` in opseval.toml"
        )
    scenario_type = workflow.scenario_type or Scenario
    if is_exported:
        source = scenario_type.trust_exported(name, source)
    return scenario_type.read(name, workflow, files.Document((), source.content), source)


def file_types() -> list[type[ScenarioFile]]:
    """Returns each model of a scenario's file that some workflow uses."""
    used = ((each.scenario_type or Scenario).file_type for each in registry().workflows.values())
    return list(dict.fromkeys((ScenarioFile, *used)))
