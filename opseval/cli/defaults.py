"""Makes the top-level keys of `opseval.toml` the defaults of the flags that they name."""

from collections.abc import Mapping
from typing import Any

import typer

from opseval.core.config import Config
from opseval.core.errors import suggestion

# These take their agent, trials and time from the store, and write a report only when a flag asks.
ON_STORED_RUNS = ("show", "view", "compare", "replay", "shrink", "list", "prune")
EVERYWHERE = ("store", "model_url", "model_record")
# Meant for a gate, these would cut every soak short, or make each night the same.
FLAG_ONLY = (("soak", "trials"), ("soak", "seed"))


def flag_defaults(config: Config, context: Any) -> dict[str, dict[str, Any]]:
    """Returns the file's defaults by verb, and then by parameter."""
    verbs: Mapping[str, Any] = context.command.commands
    options = [
        (verb, option.opts[0].removeprefix("--"), option)
        for verb, command in verbs.items()
        for option in command.params
        if option.envvar and (verb not in ON_STORED_RUNS or option.name in EVERYWHERE)
        if (verb, option.name) not in FLAG_ONLY
    ]
    defaults: dict[str, dict[str, Any]] = {verb: {} for verb in verbs}
    seen = set()
    for key, value in config.flags.items():
        flag = key.lower().replace("_", "-")
        named = [(verb, option) for verb, name, option in options if name == flag]
        if not named or flag in seen:
            known = dict.fromkeys(("listen", "agents", "prices", *(name for _, name, _ in options)))
            problem = "the key is repeated" if named else f"unknown key; {suggestion(key, known)}"
            raise config.document.error((key,), problem)
        seen.add(flag)
        for verb, option in named:
            if isinstance(value, dict) and flag != "label":
                raise config.document.error((key,), "expected a value, not a table")
            typed = each_use(flag, value) if option.multiple else _as_typed(value)
            try:
                option.process_value(context, typed)
            except typer.BadParameter as error:
                raise config.document.error((key,), error.message) from None
            defaults[verb][option.name] = typed
    return defaults


def each_use(flag: str, value: Any) -> list[str]:
    """Returns a repeatable flag's values, one for each use of it.

    A list of faults is one set, as in every other file, and a list of lists is several.
    """
    if isinstance(value, dict):
        return [f"{key}={_as_typed(each)}" for key, each in value.items()]
    several = isinstance(value, list) and (flag != "faults" or any(isinstance(each, list) for each in value))
    return [_as_typed(each) for each in (value if several else [value])]


def _as_typed(value: Any) -> str:
    """Returns a value as it would be typed after its flag."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
