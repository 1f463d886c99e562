"""A trial which proves that a check or a fault catches a mistake."""

from opseval.core.models import Frozen


class Witness(Frozen):
    """A trial that a mutant fails and the reference passes. Without the fault that it proves, both pass."""

    mutant: str
    # By default, those of the first witness that any plug-in has.
    case: str | None = None
    scenario: str | None = None
    faults: str = "none"  # for a fault's witness, those that stand beside it


class CheckWitness(Witness):
    """A witness whose mutant trips this check."""

    check: str
