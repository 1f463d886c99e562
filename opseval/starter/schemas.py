"""JSON Schemas of the files, for editors. They guide, and `opseval check` has the last word."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from opseval.core import files
from opseval.core.config import OWN_PORTS, ConfigTables
from opseval.core.operations import MODEL
from opseval.core.registry import registry
from opseval.core.scoreboard import ScoreboardFile
from opseval.faults.catalogue import FaultFile
from opseval.faults.effects import all_effects
from opseval.faults.fault import Trigger
from opseval.proxy.profile import ProfileFile
from opseval.workflows.scenario import ScenarioFile
from opseval.workflows.scenario_file import file_types

Schema = dict[str, Any]
TEXT: Schema = {"type": ["string", "number"]}


class _AsTyped(GenerateJsonSchema):
    """A schema generator that accepts values as people type them, such as a number for a string."""

    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | TEXT

    def function_before_schema(self, schema: Any) -> Schema:
        """Returns a schema in which a list, or a row, may also be written as one string."""
        inner = super().function_before_schema(schema)
        return {"anyOf": [inner, TEXT]} if inner.get("type") == "array" or "$ref" in inner else inner

    def field_is_required(self, field: Any, total: bool) -> bool:
        return False  # `extends` may supply it, at any depth

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, Schema]:
    made = {
        "scenario": _scenario(),
        "fault": _fault(),
        "proxy": _of(ProfileFile),
        "scoreboard": _of(ScoreboardFile),
        "config": _config(),
    }
    if system_files := registry().first(lambda each: each.system_files):
        made["system"] = _of(system_files.file_type)
    kinds = registry().scenario_kinds
    made |= {name: _of(each.file_type) for name, each in kinds.items()}
    for kind in made.keys() & {"scenario", "system", "proxy", "scoreboard", *kinds}:
        made[kind]["properties"]["extends"] = {"type": "string", "examples": list(files.built_in(kind))}
    return {kind: {"$schema": _AsTyped.schema_dialect} | each for kind, each in made.items()}


def _of(model: type[BaseModel]) -> Schema:
    return model.model_json_schema(schema_generator=_AsTyped)


def _keys_of(models: Iterable[type[BaseModel]], root: Schema) -> Schema:
    """Returns the schema of an object with any key of these models. Their definitions go into `root`."""
    shapes: dict[str, list[Schema]] = {}
    for schema in map(_of, dict.fromkeys(models)):
        root.setdefault("$defs", {}).update(schema.get("$defs", {}))
        for key, shape in schema.get("properties", {}).items():
            known = shapes.setdefault(key, [])
            if shape not in known:
                known.append(shape)
    properties = {key: each[0] if len(each) == 1 else {"anyOf": each} for key, each in shapes.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _scenario() -> Schema:
    workflows = {name: each for name, each in registry().workflows.items() if each.is_listed}
    root = _of(ScenarioFile)
    for file_type in file_types():
        more = _of(file_type)
        root["properties"] |= more["properties"]
        root["$defs"] |= more["$defs"]
    keys = root["properties"]
    case = _keys_of((each.facts_type for each in workflows.values()), root)
    case["properties"] |= {name: keys[name] for each in file_types() for name in each.keys_of_a_case}
    by_name = {"type": "object", "additionalProperties": {"anyOf": [case, {"enum": [False, None]}]}}
    keys["cases"] = {"anyOf": [by_name, {"type": "array", "items": TEXT}, TEXT]}
    keys["settings"] = _keys_of((each.settings_type for each in workflows.values()), root)
    keys["workflow"] = {"enum": list(workflows)}
    return root


def _fault() -> Schema:
    root = _of(FaultFile)
    injection = _keys_of((Trigger, *all_effects().values()), root)
    injection["properties"]["effect"] = {"enum": list(all_effects())}
    operations = {"anyOf": [{"type": "array", "items": {"enum": list(registry().operations)}}, TEXT]}
    for key in ("operation", "follows", "after"):
        injection["properties"][key] |= operations
    root["properties"]["injections"] = {"type": "array", "items": injection | {"required": ["effect"]}}
    return root


def _config() -> Schema:
    root = _of(ConfigTables)
    described = list(files.catalogue("system"))
    systems = [*registry().systems, *described]
    with_logins = [*(name for name, each in registry().systems.items() if each.credential_keys), *described]
    root["$defs"]["Listen"]["properties"]["ports"]["propertyNames"] = {"enum": [*systems, MODEL, *OWN_PORTS]}
    root["$defs"]["AgentSettings"]["properties"]["credentials"]["propertyNames"] = {"enum": with_logins}
    return root | {"additionalProperties": True}  # the flags
