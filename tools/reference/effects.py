"""The table of effects. This is the generator's only look inside opseval."""

from opseval.faults.effects import all_effects
from tools.reference.markdown import code, table
from tools.reference.schema import choices, keys_of
from tools.reference.sources import Schema


def needs_world(effect_name: str) -> bool:
    """Return whether an effect works only on opseval's own systems."""
    return all_effects()[effect_name].needs_world


def effect_keys() -> set[str]:
    """Return the keys that belong to any effect."""
    return {key for effect in all_effects().values() for key in effect.model_fields}


def effect_table() -> str:
    """Return each effect with what it does, when it acts, and its keys."""
    rows = []
    for name, effect in sorted(all_effects().items()):
        label = f"{code(name)} †" if needs_world(name) else code(name)
        moments = " or ".join(effect.moments) or "from the start"
        schema = effect.model_json_schema()
        keys = [key_summary(key, shape, schema) for key, shape in sorted(keys_of(schema, schema).items())]
        rows.append([label, effect.__doc__ or "", moments, "; ".join(keys)])
    return table(["Effect", "Does", "Acts", "Keys, with their defaults"], rows)


def key_summary(key: str, shape: Schema, root: Schema) -> str:
    """Return a key with its default, its other choices and its description."""
    default = shape.get("default")
    summary = code(key)
    if default is not None:
        summary += f": {code(default)}"
    if others := sorted(each for each in choices(shape, root) if each != default):
        summary += f" ({', '.join(code(each) for each in others)})"
    if description := shape.get("description"):
        summary += f" ({description.rstrip('.')})"
    return summary
