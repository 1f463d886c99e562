"""A stored value that a plug-in may subclass, and that still opens where the plug-in is absent."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ConfigDict, ValidationError

from opseval.core.models import Frozen
from opseval.core.registry import registry


class Extensible(Frozen):
    """A model whose subclasses are told apart by their own fields, so each needs at least one."""

    @classmethod
    def restore(cls, data: Any) -> Any:
        """Returns stored data as the subclass that accepts it. If none does, its fields are all kept."""
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return data
        registry()  # so that the plug-ins' subclasses exist
        for subclass in _strict_subclasses(cls):
            with suppress(ValidationError):
                return subclass.model_validate(data)
        return _with_any_fields(cls).model_validate(data)


def _strict_subclasses(base: type[Extensible]) -> Iterator[type[Extensible]]:
    for subclass in base.__subclasses__():
        if subclass.model_config.get("extra") == "forbid":
            yield subclass
            yield from _strict_subclasses(subclass)


@cache
def _with_any_fields(base: type[Extensible]) -> type[Extensible]:
    return type(f"Unknown{base.__name__}", (base,), {"model_config": ConfigDict(extra="allow")})
