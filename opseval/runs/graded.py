"""Runs one case that models play and grade."""

import asyncio
import secrets

from opseval.agents.providers.base import ContextFull, Spending
from opseval.errors import Inconclusive
from opseval.history.events import Logged
from opseval.history.recorder import Recorder
from opseval.history.secrets import Secrets
from opseval.models import well_formed
from opseval.results import Score, TrialResult, Usage
from opseval.runs.plan import Conditions, GradedCase
from opseval.runs.trial import Trial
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
    named = {
        "id": secrets.token_hex(6),
        "scenario": planned.benchmark,
        "case": planned.case,
        "seed": planned.seed,
    }
    usage = Usage.model_validate(seconds | dict(spending.usage))
    result = TrialResult.model_validate(
        dict(earned) | named | {"fault_set": planned.fault_set, "usage": usage}
    )
    return Trial(planned, result, None, recorder.history)
