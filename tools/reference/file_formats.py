"""The tables of each kind of file's keys.

`notes/KIND.yaml` maps the name of a table to the notes on its keys. A key is a dotted path from the top of
the file, in which a list or a map of names takes no step: `checks.axis` is the `axis` of any one check.
"""

from collections.abc import Iterator

from tools.reference import sources
from tools.reference.effects import effect_keys
from tools.reference.markdown import code, table
from tools.reference.schema import default_words, keys_of, value_words
from tools.reference.sources import Schema

# The keys inside these are explained in another place, or in the key's own note.
EXPLAINED_WHOLE = (
    ".any_of",
    ".all_of",
    "cases.checks",
    "evidence.value",
    "evidence.weeks",
    "days_ago",
    ".instructions",
)


def key_tables() -> dict[str, str]:
    """Return every table of keys, by the name in its marker."""
    # The table of effects covers these.
    elsewhere = {f"injections.{key}" for key in effect_keys()}
    tables = {}
    for kind, schema in sources.schemas().items():
        path = sources.NOTES / f"{kind}.yaml"
        notes_by_table = sources.read_yaml(path)
        shapes = dict(all_keys(schema, schema))
        explained = {key for notes in notes_by_table.values() for key in notes}
        sources.require_same_names(path, explained, set(shapes) - elsewhere)
        for name, notes in notes_by_table.items():
            tables[name] = key_table(notes, shapes, schema)
    return tables


def all_keys(shape: Schema, root: Schema, prefix: str = "") -> Iterator[tuple[str, Schema]]:
    """Yield the dotted path and the shape of every key, at any depth."""
    for key, inner in keys_of(shape, root).items():
        yield prefix + key, inner
        if not f"{prefix}{key}".endswith(EXPLAINED_WHOLE):
            yield from all_keys(inner, root, f"{prefix}{key}.")


def key_table(notes: dict[str, str], shapes: dict[str, Schema], root: Schema) -> str:
    """Return a table of the noted keys, without the part of their path that they all share."""
    shallowest = min(notes, key=lambda key: key.count("."))
    parent = shallowest.rpartition(".")[0]
    rows = []
    for key, note in sorted(notes.items()):
        shape = shapes[key]
        name = key.removeprefix(f"{parent}.")
        rows.append([code(name), value_words(shape, root), default_words(shape), note])
    return table(["Key", "Value", "Default", "Meaning"], rows)
