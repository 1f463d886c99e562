"""Finds and reads the YAML files: the built-in ones, and those of the project in the current folder."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML

from opseval.core import yaml_text
from opseval.core.comma_lists import with_lists_rejoined
from opseval.core.errors import UsageError, choose, suggestion
from opseval.core.invalid_values import why_invalid
from opseval.core.models import split_names
from opseval.core.registry import ScenarioKind, registry
from opseval.core.yaml_text import MAX_DEPTH, TOO_DEEP, Position

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000  # counted with aliases expanded
SUFFIXES = (".yaml", ".yml")
FOLDERS = {
    "scenario": "scenarios",
    "system": "systems",
    "fault": "faults",
    "proxy": "proxies",
    "scoreboard": "scoreboards",
}

Place = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

SCENARIO_KEYS = {"description", "cases"}  # those that a file which stands for a scenario may have too
CULPRIT = re.compile(r"^[^;]*? '([^']+)'")  # the name that a message quotes first; else it starts with it


@dataclass(frozen=True)
class Document:
    """The merged content of a file and of those it extends, which can still say where a value was written."""

    paths: tuple[Path, ...]  # none, if it comes from a stored run
    data: dict[str, Any]

    def parse(self, model: type[Model], value: Any, at: Place = ()) -> Model:
        """Returns a value as a model. Raises a UsageError that names the place of a mistake."""
        value = with_lists_rejoined(value, [model])
        try:
            return model.model_validate(value, extra="forbid")
        except ValidationError as error:
            place, message = why_invalid(error, model, value)
            raise self.error((*at, *place), message) from None

    def choose(self, kind: str, name: object, known: Iterable[str], at: Place) -> str:
        """Returns the known name that was meant. Raises a UsageError that names its place."""
        try:
            return choose(kind, str(name), known)
        except UsageError as error:
            raise self.error(at, str(error)) from None

    def error(self, at: Place, message: str) -> UsageError:
        """Returns an error that names the file, the line and the key."""
        culprit = CULPRIT.search(message) or re.match(r"(\S*)", message)
        place = ".".join(str(step) for step in at)
        if place:
            message = f"{place}: {message}"
        if not self.paths:
            return UsageError(f"the stored run: {message}")
        path, position = self.origin(at, culprit[1] if culprit else "")
        return UsageError(f"{path}:{position.line}: {message}{position.hint}")

    def folder_of(self, at: Place) -> Path:
        """Returns the folder of the file in which a value was written."""
        if len(self.paths) == 1:
            return self.paths[0].parent
        return max(self.paths, key=lambda path: _depth_in(self._own_data[path], at)).parent

    @cached_property
    def _own_data(self) -> dict[Path, dict[str, Any]]:
        return {path: read(path) for path in self.paths}

    def origin(self, at: Place, word: str = "") -> tuple[Path, Position]:
        """Returns the file in which a value was written, and where. A `word` within it narrows the line."""
        hits = [(path, yaml_text.locate(path, path.read_bytes(), at, word)) for path in self.paths]
        return max(hits, key=lambda hit: hit[1].depth)


def folders() -> dict[str, str]:
    """Returns the folder of each kind of file, with those that plug-ins add."""
    return FOLDERS | {name: each.folder for name, each in registry().scenario_kinds.items()}


def catalogue(kind: str) -> dict[str, Path]:
    """Returns every file of a kind, by name. A project's file wins, so no new built-in displaces it."""
    return built_in(kind) | named(Path(folders()[kind]))


def built_in(kind: str) -> dict[str, Path]:
    """Returns the files of a kind that come with opseval or with a plug-in, by name."""
    name = folders()[kind]
    return registry().named(
        kind,
        lambda plugin: named(plugin.folder / name).items() if plugin.folder else (),
        named(shipped(name)).items(),
    )


def as_built_in(kind: str, name: str) -> str:
    """Returns a name as opseval's own files mean it: the path of a file that yields it, or else the name."""
    yielding = (each.folder for each in registry().plugins if each.folder and each.yields_names)
    paths = (named(each / folders()[kind]).get(name) for each in yielding)
    return str(next(filter(None, paths), name))


def is_path(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def find(kind: str, name: str, *, beside: Path | None = None) -> Path:
    """Returns the file for a name or a path. `beside` is the file that names it, and is never the answer."""
    if is_path(name):
        return beside.parent / name if beside else Path(name)
    known = catalogue(kind)
    if beside:
        nearby = known | named(beside.parent)
        known = built_in(kind) | {
            stem: path for stem, path in nearby.items() if path.resolve() != beside.resolve()
        }
    for other in registry().scenario_kinds if kind == "scenario" else ():
        nearby = named(beside.absolute().parent.parent / folders()[other]) if beside else {}
        known = built_in(other) | nearby | named(Path(folders()[other])) | known
    return known[choose(kind, name, known)]


def load(kind: str, path: Path, _children: tuple[Path, ...] = ()) -> Document:
    """Reads a file and applies its `extends`."""
    own = Document((path,), read(path))
    if kind == "scenario" and (other := scenario_kind_of(path, own.data)):
        document = load(other.name, path)
        return Document(document.paths, other.as_scenario(document))
    if "extends" not in own.data:
        for key in own.data:
            if difflib.get_close_matches(str(key).lower()[:100], ["extends"], cutoff=0.8):
                raise own.error((key,), "unknown key; did you mean 'extends'?")
        return own
    if path.resolve() in _children:
        raise own.error(("extends",), "these files extend each other in a circle")
    try:
        parent_path = find(kind, str(own.data.pop("extends")), beside=path)
    except UsageError as error:
        raise own.error(("extends",), str(error)) from None
    parent = load(kind, parent_path, (*_children, path.resolve()))
    if isinstance(inherited := parent.data.get("cases"), Mapping):
        _pick_cases(own, inherited, parent.data)
        refuse_unknown_drops(own, inherited)
    return Document((path, *parent.paths), merge(parent.data, own.data))


def scenario_kind_of(path: Path, data: Mapping[str, Any]) -> ScenarioKind | None:
    """Returns the kind of a file that stands for a scenario, by its keys. In its folder, one is enough."""
    for kind in registry().scenario_kinds.values():
        fields = kind.file_type.model_fields
        needed = {name for name, each in fields.items() if each.is_required()}
        has_own_key = bool(fields.keys() & data.keys() - SCENARIO_KEYS)
        if len(needed & data.keys()) > 1 or (has_own_key and path.resolve().parent.name == kind.folder):
            return kind
    return None


def merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `base` with `override` laid over it. Maps merge, and everything else replaces."""
    merged = dict(base)
    for key, value in override.items():
        both_maps = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_maps else value
    return merged


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """Returns a file's content. Raises a UsageError if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path") from None
    if len(content) > most:
        limit = f"{most // 2**20} MB" if most >= 2**20 else f"{most // 1024} KB"
        raise UsageError(f"{path}: larger than the limit of {limit}")
    return content


def read(path: Path, most_bytes: int = MAX_BYTES, most_values: int = MAX_VALUES) -> dict[str, Any]:
    """Returns the mapping in one YAML file, without applying its `extends`."""
    data = yaml_text.load(path, read_bytes(path, most_bytes))
    if not isinstance(data, dict):
        raise UsageError(f"{path}:1: expected `key: value` lines")
    limit(path, data, most_values)
    return data


def write(path: Path, data: Mapping[str, Any]) -> None:
    yaml = YAML(pure=True)  # it keeps the keys in their order
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = MAX_BYTES
    try:
        path.parent.mkdir(exist_ok=True)
        yaml.dump(data, path)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from None


def _pick_cases(own: Document, inherited: Mapping[str, Any], parent: dict[str, Any]) -> None:
    """Keeps only the inherited cases that a list of cases names. Any other list would replace."""
    picked = own.data.get("cases")
    if not isinstance(picked, list | str):
        return
    names = [own.choose("case", name, inherited, ("cases",)) for name in split_names(picked)]
    parent["cases"] = {name: inherited[name] for name in names}
    del own.data["cases"]


def refuse_unknown_drops(document: Document, inherited: Iterable[str]) -> None:
    """Raises a UsageError if a file turns off a case that it would not have had."""
    cases = document.data.get("cases")
    for name, facts in cases.items() if isinstance(cases, Mapping) else ():
        if facts is False and name not in inherited:
            problem = f"there is no such case to turn off; {suggestion(str(name), map(str, inherited))}"
            raise document.error(("cases", name), problem)


def limit(path: Path, data: Any, most_values: int = MAX_VALUES) -> None:
    """Raises a UsageError if a file's data has too many values, or is nested too deep."""
    level = [data]
    count = 0
    for _ in range(MAX_DEPTH + 1):
        children: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                children += value.values()
            elif isinstance(value, list):
                children += value
            if count + len(children) > most_values:
                raise UsageError(
                    f"{path}: more than the limit of {most_values:,} values, with aliases expanded"
                )
        count += len(children)
        level = children
    if level:
        raise UsageError(f"{path}: {TOO_DEEP}")


def _depth_in(data: Any, at: Place) -> int:
    """Returns how many steps of a place some data has, through its maps."""
    for depth, step in enumerate(at):
        keys = {str(each): each for each in data} if isinstance(data, dict) and step not in data else {}
        key = keys.get(str(step), step)  # a case may be named by a number
        if not (isinstance(data, dict) and key in data):
            return depth
        data = data[key]
    return len(at)


def named(folder: Path) -> dict[str, Path]:
    """Returns the YAML files in a folder, by name."""
    paths = sorted(folder.glob("[!.]*"))
    return {path.stem.lower(): path for path in paths if path.suffix.lower() in SUFFIXES}


def shipped(name: str) -> Path:
    """Returns a folder that comes with opseval: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return (package / "_builtin" if (package / "_builtin").is_dir() else package.parent) / name
