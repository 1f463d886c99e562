"""Fills `{item.focus}` from a job, and `${NAME}` from the environment. No value is read as a template."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from opseval.agents.base import AgentContext
from opseval.core.described_systems import known_systems
from opseval.core.errors import suggestion
from opseval.core.registry import registry
from opseval.core.task import Task

NAME = r"[A-Za-z_][\w-]*(?:\.[\w-]+)*"
FIELD = re.compile(rf"\{{(?P<literal>\{{{NAME}\}})\}}|\$\{{(?P<variable>\w+)\}}|\{{(?P<path>{NAME})\}}")


def values_of(context: AgentContext) -> dict[str, Any]:
    """Returns the values that a template's fields can name."""
    task = context.task.model_dump(mode="json")
    item = task["items"][0]
    focus_id = item["focus"].rpartition("/")[2] if item["focus"] else item["focus"]
    return task | {
        "task": task,
        "task_path": str(context.write_task()),
        "report_path": str(context.folder / "report.json"),
        "item": item | {"focus_id": focus_id},
    }


def paths_in(template: Any) -> list[str]:
    """Returns the paths that a template's fields name, such as `item.focus`."""
    return [found["path"] for found in _fields(template) if found["path"]]


def problem_in(template: Any, *, takes_reply: bool = False, takes_task: bool = True) -> str | None:
    """Returns why a template can't be filled, or None if it can."""
    for found in _fields(template):
        variable = found["variable"]
        path = found["path"]
        if variable and variable not in os.environ:
            return f"the variable {variable} is not set"
        if path and not takes_task:
            return f"this is used outside a job, so it can't have {{{path}}}"
        if path and not _is_known(path) and not (takes_reply and path.startswith("reply.")):
            plain_paths = (each for each in _known_paths(path) if not each.endswith(".*"))
            return f"{{{path}}} is not in the task; {suggestion(path, plain_paths)}"
    return None


def as_json(template: Any, values: Mapping[str, Any]) -> Any:
    """Returns JSON data with its fields filled.

    A string that is one field and nothing else becomes that value, whatever its type.
    """
    if isinstance(template, dict):
        return {key: as_json(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [as_json(each, values) for each in template]
    if not isinstance(template, str):
        return template
    whole = FIELD.fullmatch(template)
    return dig(values, whole["path"]) if whole and whole["path"] else as_text(template, values)


def as_text(template: str, values: Mapping[str, Any]) -> str:
    """Returns a text with its fields filled.

    What a task lacks, such as a system that its scenario doesn't offer, is empty.
    """
    return FIELD.sub(lambda found: _text(found, values), template)


def as_url(template: str, values: Mapping[str, Any]) -> str:
    """Returns a URL with its fields filled.

    A field is percent-encoded, unless it starts the URL and so is one itself.
    """

    def encoded(found: re.Match[str]) -> str:
        text = _text(found, values)
        return quote(text, safe="") if found["path"] and found.start() else text

    return FIELD.sub(encoded, template)


def dig(data: Any, path: str) -> Any:
    """Returns the value at a dotted path, in which a number picks from a list. None if there is none."""
    for step in path.split("."):
        if isinstance(data, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            data = data[int(step)] if -len(data) <= int(step) < len(data) else None
        else:
            data = data.get(step) if isinstance(data, Mapping) else None
    return data


def _text(found: re.Match[str], values: Mapping[str, Any]) -> str:
    if not found["path"]:
        return found["literal"] or os.environ[found["variable"]]
    value = dig(values, found["path"])
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fields(template: Any) -> Iterator[re.Match[str]]:
    if isinstance(template, str):
        yield from FIELD.finditer(template)
    elif isinstance(template, dict):
        yield from _fields(list(template.values()))
    elif isinstance(template, list | tuple):
        for each in template:
            yield from _fields(each)


def _is_known(path: str) -> bool:
    return any(fnmatchcase(path, each) for each in _known_paths(path))


def _known_paths(near: str) -> Iterator[str]:
    """Yields each path that a template may have. One that ends in `.*` stands for any below it."""
    yield from ("task", "task_path", "report_path")
    yield from ("item", "item.id", "item.focus", "item.focus_id", "item.input", "item.input.*")
    yield from (field.alias or name for name, field in Task.model_fields.items())
    for name in known_systems:
        yield f"systems.{name}"
        # Only the file of the system that is named is read, so that a mistake in another stops nothing.
        is_read = name in registry().systems or near.startswith(f"systems.{name}.")
        keys = known_systems[name].access_keys if is_read else ("url",)
        if is_read and "token" in known_systems[name].credential_keys:
            keys = (*keys, "token")
        yield from (f"systems.{name}.{key}" for key in keys)
