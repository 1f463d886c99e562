"""The proof that a check or a fault bites."""

from opseval.models import Frozen


class Witness(Frozen):
    """A trial that a mutant fails and the reference passes. Without the fault that it proves, both pass."""

    mutant: str
    case: str = "approved"
    scenario: str = "prior-auth"
    faults: str = "none"  # for a fault's witness, those that stand beside it
