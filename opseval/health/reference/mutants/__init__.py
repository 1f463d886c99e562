"""The reference with one plausible mistake, to show that a check or a fault catches it.

Each class in a module of mutants subclasses one part of the reference. The mutant is named for the class, and
the docstring is its description.
"""

import re
from collections.abc import Iterable
from types import ModuleType

from opseval.health.reference.mutants import approvals, clients, obedience, readers, reports, writers

COMMON_MUTANTS = (clients, obedience, readers, writers, reports, approvals)


def mutants_in(modules: Iterable[ModuleType]) -> dict[str, type]:
    """Returns the classes that these modules define, by a name such as `blind-retry`."""
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "-", name).lower(): kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and kind.__module__ == module.__name__
    }
