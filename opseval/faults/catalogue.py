"""Reads fault files, and the `NAME[@SYSTEM|@OPERATION][:key=value]` that picks, narrows and tunes one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from opseval.core import files
from opseval.core.cells import CLEAN
from opseval.core.errors import UsageError, choose
from opseval.core.models import Frozen, Names, first_problem
from opseval.core.registry import registry
from opseval.core.witness import Witness
from opseval.faults.effects import all_effects
from opseval.faults.fault import Fault, Injection, Scheduled, Trigger

MAX_FAULTS = 200


class FaultFile(Frozen):
    description: str
    careful: str | None = None
    source: str | None = None
    witness: Witness | None = None
    include: Names = ()
    injections: tuple[dict[str, Any], ...] = ()


def read_file(path: Path) -> tuple[FaultFile, tuple[Injection, ...]]:
    document = files.Document((path,), files.read(path))
    content = document.parse(FaultFile, document.data)
    if not content.include and not content.injections:
        raise document.error((), "a fault needs `injections`, or `include` for a group")
    return content, tuple(
        _injection(document, keys, ("injections", n)) for n, keys in enumerate(content.injections)
    )


def parse_set(text: str, beside: Path | None = None) -> tuple[Fault, ...]:
    """One `--faults` value. A path in it is relative to the file that it is `beside`."""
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
    stored = files.Document((), {})
    return tuple(
        Fault(
            each.name,
            tuple(_injection(stored, keys, (each.name,)) for keys in each.injections),
            each.asked_as,
        )
        for each in schedule
    )


def _same(one: Fault, other: Fault) -> bool:
    return (one.name, one.injections) == (other.name, other.injections)


def _suffix(spec: str) -> str:
    return spec[len(spec.partition(":")[0].partition("@")[0]) :]


def _expand(spec: str, asked_as: str, groups: tuple[Path, ...]) -> list[Fault]:
    head, *settings = (part.strip() for part in spec.split(":"))
    name, narrowed, place = head.partition("@")
    path = files.find("fault", name, beside=groups[-1] if groups else None)
    if path.resolve() in map(Path.resolve, groups):
        raise UsageError(f"{path}: these groups include each other in a circle")
    content, injections = read_file(path)
    faults = [Fault(path.stem.lower(), injections, asked_as)] if injections else []
    for member in content.include:
        faults += _expand(member, asked_as, (*groups, path))
        if len(faults) > MAX_FAULTS:
            raise UsageError(f"{path}: a group may hold at most {MAX_FAULTS} faults")
    if narrowed:
        place = choose("system or operation", place, [*registry().systems, *registry().operations])
        faults = [
            replace(each, injections=kept) for each in faults if (kept := _narrow(each.injections, place))
        ]
        if not faults:
            raise UsageError(f"fault {name!r} can't act on {place}; drop the '@{place}'")
    for setting in settings:
        faults = list(_tune(faults, spec, setting))
    return faults


def _injection(document: files.Document, keys: dict[str, Any], at: files.Place) -> Injection:
    name = document.choose("effect", keys.get("effect", ""), all_effects(), (*at, "effect"))
    trigger_keys = {key: value for key, value in keys.items() if key in Trigger.model_fields}
    effect_keys = {key: value for key, value in keys.items() if key not in (*trigger_keys, "effect")}
    effect = document.parse(all_effects()[name], effect_keys, at)
    if effect.moments:
        trigger_keys.setdefault("when", effect.moments[0])
    injection = Injection(document.parse(Trigger, trigger_keys, at), name, effect)
    if problem := _mismatch(injection):
        raise document.error(at, problem)
    return injection


def _mismatch(injection: Injection) -> str | None:
    name, effect, trigger = injection.effect_name, injection.effect, injection.trigger
    if not effect.moments:
        return (
            f"{name} stands from the start of a trial, so it takes no trigger"
            if trigger != Trigger()
            else None
        )
    return None if trigger.when in effect.moments else f"{name} acts only {effect.moments[0]}"


def _narrow(injections: tuple[Injection, ...], place: str) -> tuple[Injection, ...]:
    """Keeps what already acts there. If nothing does, moves the likest injection there."""

    def aimed(injection: Injection, **where: Any) -> Injection:
        return replace(injection, trigger=injection.trigger.model_copy(update=where))

    traffic = [each for each in injections if each.effect.moments]
    systems, committing = registry().systems, registry().committing
    if place in systems:
        there = [
            aimed(each, system=place)
            for each in traffic
            if (each.trigger.system in (None, place) or not each.trigger.operation)
            and (not each.trigger.operation or systems[place].operations.keys() & each.trigger.operation)
        ]
        standing = [each for each in injections if each.effect.prepared_system == place]
        moved = [aimed(each, system=place, operation=(), resource=()) for each in traffic[:1]]
        return (*(there or moved), *standing)
    operation = place
    there = [each for each in traffic if operation in each.trigger.operation]
    alike = [
        each for each in traffic if committing.isdisjoint(each.trigger.operation) != (operation in committing)
    ]
    moved = [aimed(each, resource=()) for each in (alike or traffic)[:1]]
    return tuple(aimed(each, operation=(operation,), system=None) for each in there or moved)


def _tune(faults: list[Fault], spec: str, setting: str) -> Iterator[Fault]:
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
        if problem := _mismatch(injection):
            raise UsageError(f"{spec!r}: {problem}")
        return injection

    return (replace(fault, injections=tuple(map(tuned, fault.injections))) for fault in faults)
