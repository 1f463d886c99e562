"""Runs one case that models play and grade."""

import asyncio

from opseval.agents.providers.base import ContextFull, Spending
from opseval.core.clock import Clock
from opseval.core.errors import Inconclusive
from opseval.core.events import Logged
from opseval.core.models import well_formed
from opseval.core.recorder import Recorder
from opseval.core.results import Score, Usage
from opseval.core.secrets import Secrets
from opseval.engine.plan import Conditions, GradedCase
from opseval.engine.trial import TrialRun, result_of


async def run_graded(planned: GradedCase, conditions: Conditions) -> TrialRun:
    """Runs and grades a case. One that could not be graded is an `error`, and never a score of 0."""
    clock = Clock(conditions.now)
    spending = Spending()
    recorder = Recorder(clock, Secrets())

    def log(text: str) -> None:
        recorder.add(Logged, text=text)

    try:
        async with asyncio.timeout(conditions.time_limit_seconds):
            score = await planned.grade(spending, log)
    except (Inconclusive, ContextFull) as error:
        score = Score(verdict="error", error=well_formed(str(error)))
    except TimeoutError:
        score = Score(verdict="error", error="the case was not graded within --time-limit")
    seconds = dict.fromkeys(("world_seconds", "agent_seconds", "wall_seconds"), round(clock.wall_seconds, 3))
    usage = Usage.model_validate(seconds | dict(spending.usage))
    return TrialRun(
        planned, result_of(planned, score.model_copy(update={"usage": usage})), None, recorder.history
    )
