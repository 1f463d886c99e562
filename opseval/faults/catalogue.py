"""Reads fault files, and the `NAME[@SYSTEM|@OPERATION][:key=value]` that picks, narrows and tunes one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from opseval.core import files
from opseval.core.cells import CLEAN
from opseval.core.comma_lists import with_lists_rejoined
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError, choose, suggestion
from opseval.core.invalid_values import unknown_key
from opseval.core.models import Frozen, Names, first_problem
from opseval.core.operations import COMMON_OPERATIONS
from opseval.core.registry import registry
from opseval.core.witness import Witness
from opseval.faults.effects import all_effects
from opseval.faults.fault import Fault, Injection, Scheduled, Trigger

MAX_FAULTS = 200


# The keys of a fault's file.
class FaultFile(Frozen):
    description: str
    careful: str | None = None
    source: str | None = None
    witness: Witness | None = None
    include: Names = ()
    injections: tuple[dict[str, Any], ...] = ()


def read_file(path: Path) -> tuple[FaultFile, tuple[Injection, ...]]:
    """Returns a fault file's content, and its own injections."""
    document = files.Document((path,), files.read(path))
    content = document.parse(FaultFile, document.data)
    if not content.include and not content.injections:
        raise document.error((), "a fault needs `injections`, or `include` for a group")
    injections = (_injection(document, keys, ("injections", n)) for n, keys in enumerate(content.injections))
    return content, tuple(injections)


def parse_set(text: str, beside: Path | None = None) -> tuple[Fault, ...]:
    """Returns the faults in one `--faults` value. A path is relative to the file that it is `beside`."""
    specs = list(dict.fromkeys(spec.strip() for spec in text.split(",") if spec.strip()))
    if not specs:
        raise UsageError(f"--faults is empty; name a fault, or '{CLEAN}' for a clean run")
    if beside:
        specs = [
            str(beside.parent / spec) if files.is_path(spec.partition(":")[0]) else spec for spec in specs
        ]
    found = [fault for spec in specs if spec.lower() != CLEAN for fault in _expand(spec, spec, ())]
    distinct = [fault for n, fault in enumerate(found) if not any(_same(fault, other) for other in found[:n])]
    uses = Counter(fault.name for fault in distinct)
    # Two variants of one fault are told apart by how they were written.
    return tuple(
        replace(each, name=each.name + _suffix(each.asked_as)) if uses[each.name] > 1 else each
        for each in distinct
    )


def restore(schedule: Iterable[Scheduled]) -> tuple[Fault, ...]:
    """Returns the faults that a stored run spells out."""
    document = files.Document((), {})
    faults = []
    for stored in schedule:
        injections = tuple(_injection(document, keys, (stored.name,)) for keys in stored.injections)
        faults.append(Fault(stored.name, injections, stored.asked_as))
    return tuple(faults)


def _same(one: Fault, other: Fault) -> bool:
    return (one.name, one.injections) == (other.name, other.injections)


def _suffix(spec: str) -> str:
    """Returns what follows a fault's name, such as `:first=2`."""
    name = spec.partition(":")[0].partition("@")[0]
    return spec.removeprefix(name)


def _expand(spec: str, asked_as: str, groups: tuple[Path, ...]) -> list[Fault]:
    """Returns the faults that one spec names, narrowed and tuned. `groups` are the files that led here."""
    head, *settings = (part.strip() for part in spec.split(":"))
    name, narrowed, place = head.partition("@")
    path = files.find("fault", name, beside=groups[-1] if groups else None)
    if path.resolve() in map(Path.resolve, groups):
        raise UsageError("these groups include each other in a circle")
    content, injections = read_file(path)
    faults = [Fault(path.stem.lower(), injections, asked_as)] if injections else []
    for member in content.include:
        try:
            faults += _expand(member, asked_as, (*groups, path))
        except UsageError as error:
            raise files.Document((path,), {}).error(("include",), str(error)) from None
        if len(faults) > MAX_FAULTS:
            raise UsageError(f"{path}: a group may hold at most {MAX_FAULTS} faults")
    if narrowed:
        place = choose("system or operation", place, [*known_systems, *registry().operations])
        faults = [replace(fault, injections=_narrow(fault.injections, place)) for fault in faults]
        faults = [fault for fault in faults if fault.injections]
        if not faults:
            raise UsageError(f"fault {name!r} can't act on {place}; drop the '@{place}'")
    for setting in settings:
        faults = list(_tune(faults, spec, setting))
    return faults


def _injection(document: files.Document, keys: dict[str, Any], at: files.Place) -> Injection:
    name, keys = _effect_and_keys(document, keys, at)
    trigger_keys = {key: value for key, value in keys.items() if key in Trigger.model_fields}
    effect_keys = {key: value for key, value in keys.items() if key not in (*trigger_keys, "effect")}
    effect = document.parse(all_effects()[name], effect_keys, at)
    if effect.moments:
        trigger_keys.setdefault("when", effect.moments[0])
    injection = Injection(document.parse(Trigger, trigger_keys, at), name, effect)
    if problem := _mismatch(injection):
        raise document.error(at, problem)
    if document.paths and (problem := _unknown_name(injection)):
        raise document.error(at, problem)
    return injection


def _effect_and_keys(
    document: files.Document, keys: dict[str, Any], at: files.Place
) -> tuple[str, dict[str, Any]]:
    """Returns an injection's effect and its keys. It refuses a key that neither that nor a trigger has."""
    effects = all_effects()
    name = document.choose("effect", keys["effect"], effects, (*at, "effect")) if "effect" in keys else None
    models = [Trigger, *([effects[name]] if name else effects.values())]
    keys = with_lists_rejoined(keys, models)
    fields = (field.alias or key for each in models for key, field in each.model_fields.items())
    known = dict.fromkeys(["effect", *fields])
    for key in keys:
        if key not in known and document.paths:
            raise document.error((*at, key), unknown_key(key, keys[key], known))
    if name is None:
        raise document.error(at, f"it needs an `effect`; {suggestion('', effects)}")
    return name, keys


def _mismatch(injection: Injection) -> str | None:
    """Returns why an injection's trigger doesn't suit its effect, or None if it does."""
    moments = injection.effect.moments
    if not moments and injection.trigger != Trigger():
        return f"{injection.effect_name} stands from the start of a trial, so it takes no trigger"
    if moments and injection.trigger.when not in moments:
        return f"{injection.effect_name} acts only {moments[0]}"
    return None


def _unknown_name(injection: Injection) -> str | None:
    """Returns what is wrong with a name that could never match, or None."""
    trigger = injection.trigger
    system = known_systems[trigger.system] if trigger.system else None
    if system and system.operations and trigger.operation and not system.source:
        name = trigger.operation[0]
        if {*system.operations, *COMMON_OPERATIONS}.isdisjoint(trigger.operation):
            return f"{trigger.system} has no operation {name!r}; {suggestion(name, system.operations)}"
    return injection.effect.unknown_name()


def _narrow(injections: tuple[Injection, ...], place: str) -> tuple[Injection, ...]:
    """Returns the injections that act on a system or an operation. If none does, it moves the likest."""
    if place in known_systems:
        return _narrow_to_system(injections, place)
    return _narrow_to_operation(injections, place)


def _narrow_to_system(injections: tuple[Injection, ...], system: str) -> tuple[Injection, ...]:
    offered = known_systems[system].operations.keys()
    its_names = (None, system, *known_systems[system].stands_in_for)

    def fits(trigger: Trigger) -> bool:
        if not trigger.operation:
            return True
        return trigger.system in its_names and not offered.isdisjoint(trigger.operation)

    on_requests = [each for each in injections if each.effect.moments]
    kept = [_with_trigger(each, system=system) for each in on_requests if fits(each.trigger)]
    if on_requests and not kept:
        kept = [_with_trigger(on_requests[0], system=system, operation=(), resource=())]
    prepared = [each for each in injections if each.effect.prepared_system == system]
    return (*kept, *prepared)


def _narrow_to_operation(injections: tuple[Injection, ...], operation: str) -> tuple[Injection, ...]:
    def commits(operations: Iterable[str]) -> bool:
        return not registry().committing.isdisjoint(operations)

    on_requests = [each for each in injections if each.effect.moments]
    kept = [each for each in on_requests if operation in each.trigger.operation]
    if on_requests and not kept:
        alike = [each for each in on_requests if commits(each.trigger.operation) == commits([operation])]
        kept = [_with_trigger((alike or on_requests)[0], resource=())]
    return tuple(_with_trigger(each, operation=(operation,), system=None) for each in kept)


def _with_trigger(injection: Injection, **changes: Any) -> Injection:
    return replace(injection, trigger=injection.trigger.model_copy(update=changes))


def _tune(faults: list[Fault], spec: str, setting: str) -> Iterator[Fault]:
    """Yields the faults with one `key=value` set in each trigger or effect that has the key."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise UsageError(f"{spec!r}: write a setting as key=value, as in 429:first=2")
    effect_keys = (
        name for fault in faults for each in fault.injections for name in type(each.effect).model_fields
    )
    key = choose("setting", key, dict.fromkeys([*Trigger.model_fields, *effect_keys]))

    def tuned(injection: Injection) -> Injection:
        part = "trigger" if key in Trigger.model_fields else "effect"
        old = getattr(injection, part)
        if key not in type(old).model_fields:
            return injection
        try:
            injection = replace(injection, **{part: old.model_validate(dict(old) | {key: value.strip()})})
        except ValidationError as error:
            raise UsageError(f"{spec!r}: {first_problem(error)}") from None
        if problem := _mismatch(injection) or injection.effect.unknown_name():
            raise UsageError(f"{spec!r}: {problem}")
        return injection

    return (replace(fault, injections=tuple(map(tuned, fault.injections))) for fault in faults)
