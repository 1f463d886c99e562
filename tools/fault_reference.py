"""Writes docs/fault-reference.md from the catalogue. Run it from the project's root."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

from pydantic.fields import FieldInfo

from opseval.core import files
from opseval.faults.catalogue import parse_set, read_file
from opseval.faults.effects import all_effects
from opseval.health.systems.fhir.effects.data import DataEffect
from opseval.proxy.profile import load_profile

PAGE = Path(__file__).parent.parent / "docs" / "fault-reference.md"
GROUPS = ("transport", "auth", "search", "write", "data", "pages", "channels")
INTRODUCTION = """# Fault reference

`python tools/fault_reference.py` writes this page from the files in `faults/` and `proxies/`.
[Faults](faults.md) says how to choose, tune and write them. A link leads to a public account of the
behaviour. A witness is a mutant that passes without the fault and fails with it. † marks what needs
opseval's own world, and so can't be used with `opseval proxy`.
"""


def lines() -> Iterator[str]:
    yield INTRODUCTION
    catalogue = {name: read_file(path)[0] for name, path in files.built_in("fault").items()}
    for group in GROUPS:
        yield f"## `{group}`\n\n{catalogue[group].description}\n"
        yield "| Fault | What happens | A careful agent | Witness |\n|---|---|---|---|"
        for fault in parse_set(group):
            entry = catalogue[fault.name]
            source = f" ([{urlsplit(entry.source).hostname}]({entry.source}))" if entry.source else ""
            witness = f"`{entry.witness.mutant}`" if entry.witness else ""
            yield row(
                marked(fault.name, fault.needs_world), entry.description + source, entry.careful, witness
            )
        yield ""
    for name, entry in catalogue.items():
        if entry.include and name not in GROUPS:
            yield f"`{name}` is a group of {', '.join(f'`{each}`' for each in entry.include)}.\n"
    yield "## Profiles\n\n| Profile | Is | Always on |\n|---|---|---|"
    for name, path in files.built_in("proxy").items():
        quirks = ", ".join(f"`{each}`" for each in files.read(path).get("faults", ()))
        yield f"| `{name}` | {load_profile(name).description} | {quirks} |"
    yield "\n## Effects\n\n| Effect | Does | Acts | Keys, with their defaults |\n|---|---|---|---|"
    for name, effect in all_effects().items():
        acts = "on the chart" if issubclass(effect, DataEffect) else "on a system"
        if effect.moments:
            acts = " or ".join(effect.moments)
        keys = "; ".join(key_of(*each) for each in effect.model_fields.items())
        yield row(marked(name, effect.needs_world), " ".join((effect.__doc__ or "").split()), acts, keys)


def row(*cells: str | None) -> str:
    return f"| {' | '.join(cell or '' for cell in cells)} |"


def marked(name: str, needs_world: bool) -> str:
    return f"`{name}`{' †' * needs_world}"


def key_of(name: str, field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    shown = str(default).lower() if isinstance(default, bool) else default
    choices = field.annotation if name == "quirk" else get_args(field.annotation)
    others = [each for each in choices or () if isinstance(each, str) and each != default]
    notes = filter(None, (", ".join(f"`{each}`" for each in others), (field.description or "").rstrip(".")))
    return f"`{name}{f': {shown}' if shown else ''}`" + "".join(f" ({each})" for each in notes)


def page() -> str:
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
