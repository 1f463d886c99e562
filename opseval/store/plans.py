"""The plans of the kinds of run that need more than a list of trials."""

from pydantic import Field

from opseval.core.models import Frozen


class BenchmarkPlan(Frozen):
    """Which benchmark a run takes, and how it is graded."""

    name: str
    tasks: int
    models: dict[str, str] = Field({})  # by role, where models grade
    has_rubrics: bool = False  # its scores are not right or wrong, and may be negative
    has_own_protocol: bool = False  # a model took it without tools


class SoakPlan(Frozen):
    """A soak's seed and limits. It ends at whichever limit comes first."""

    seed: int
    trials: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)
