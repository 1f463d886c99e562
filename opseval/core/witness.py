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


class SystemProof(Frozen):
    """How a file that describes a system is proved."""

    scenarios: tuple[str, ...]  # those whose job it can do: built-in ones by name, or others by path
    faults: tuple[str, ...]  # under each of which the reference must pass
    witnesses: tuple[CheckWitness, ...]
    advice: tuple[str, ...] = ()


class ScenarioProof(Frozen):
    """How a file that stands for a scenario is proved, beyond that scenario's own proof."""

    channels: tuple[str, ...]  # on each of which the reference must pass the cases that it can carry
    faults: tuple[str, ...]  # under each of which the reference must pass
    witnesses: tuple[CheckWitness, ...]
