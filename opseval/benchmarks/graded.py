"""What the model-graded benchmarks share."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from opseval.agents.providers import Model
from opseval.agents.providers.base import Spending
from opseval.core.errors import Inconclusive, UsageError
from opseval.core.models import Frozen, digest
from opseval.core.results import Score
from opseval.engine.plan import MAX_TRIALS, GradedCase
from opseval.runs.requests import Selection
from opseval.runs.run import RunRequest
from opseval.store.plans import BenchmarkPlan
from opseval.workflows.scenario import ScenarioSource

GRADING_TRIES = 3
SomeCase = TypeVar("SomeCase", bound=Frozen)
Keep = Callable[[str], None]


def graded_request(
    name: str,
    cases: Sequence[SomeCase],
    grade: Callable[[SomeCase, Spending, Keep], Awaitable[Score]],
    models: Mapping[str, Model],
    chosen: Selection,
    options: Mapping[str, Any],
    *,
    notes: tuple[str, ...] = (),
    has_rubrics: bool = False,
) -> RunRequest:
    """A case is named for its place in the file."""
    seeds = range(chosen.first_seed, chosen.first_seed + (chosen.seeds or 1))
    if len(cases) * len(seeds) > MAX_TRIALS:
        raise UsageError(f"that is more than the limit of {MAX_TRIALS:,} trials; lower --trials or --limit")
    source = ScenarioSource(
        version=digest([options, *(each.model_dump() for each in cases)]), content=dict(options)
    )
    trials = [
        GradedCase(name, source, str(number), seed, partial(grade, each))
        for number, each in enumerate(cases, 1)
        for seed in seeds
    ]
    names = {role: each.name for role, each in models.items()}
    plan = BenchmarkPlan(name=name, tasks=len(cases), models=names, has_rubrics=has_rubrics)
    return RunRequest("benchmark", name, trials, notes=notes, benchmark=plan)


async def judge(
    model: Model, question: str, read: Callable[[str], bool | None], spending: Spending, keep: Keep
) -> bool:
    """`read` gives None for a reply that it can't read."""
    for _ in range(GRADING_TRIES):
        async with model.conversation("", spending) as talk:
            talk.add(question)
            said = (await talk.turn()).text
        keep(f"grade: {said}")
        if (verdict := read(said)) is not None:
            return verdict
    raise Inconclusive(f"{model.name} gave no readable grade in {GRADING_TRIES} tries")
