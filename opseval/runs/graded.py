"""Runs one case that models play and grade."""

import asyncio

from opseval.agents.providers.base import ContextFull, Spending
from opseval.errors import Inconclusive
from opseval.history.events import Logged
from opseval.history.recorder import Recorder
from opseval.history.secrets import Secrets
from opseval.models import well_formed
from opseval.results import Score, Usage
from opseval.runs.plan import Conditions, GradedCase
from opseval.runs.trial import Trial, result_of
from opseval.world.clock import Clock


async def run_graded(planned: GradedCase, conditions: Conditions) -> Trial:
    """A case that could not be graded is an `error`, and never a score of 0."""
    clock, spending = Clock(conditions.now), Spending()
    recorder = Recorder(clock, Secrets())

    def keep(text: str) -> None:
        recorder.add(Logged, text=text)

    try:
        async with asyncio.timeout(conditions.time_limit_seconds):
            earned = await planned.grade(spending, keep)
    except (Inconclusive, ContextFull) as error:
        earned = Score(verdict="error", error=well_formed(str(error)))
    except TimeoutError:
        earned = Score(verdict="error", error="the case was not graded within --time-limit")
    seconds = dict.fromkeys(("world_seconds", "agent_seconds", "wall_seconds"), round(clock.wall_seconds, 3))
    usage = Usage.model_validate(seconds | dict(spending.usage))
    return Trial(
        planned, result_of(planned, earned.model_copy(update={"usage": usage})), None, recorder.history
    )
