"""Operational-reliability evaluation for healthcare AI agents. Only what `__all__` names is public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opseval.api import Result, run
    from opseval.core.errors import UsageError

__all__ = ["Result", "UsageError", "__version__", "run"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """The engine takes a second to import, which `opseval --help` must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'opseval' has no attribute {name!r}")
    return getattr(importlib.import_module("opseval.api"), name)
