"""What the model-graded benchmarks share."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from tenacity import retry, retry_if_result, stop_after_attempt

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
Log = Callable[[str], None]  # adds a line to the trial's transcript


def graded_request(
    name: str,
    cases: Sequence[SomeCase],
    grade: Callable[[SomeCase, Spending, Log], Awaitable[Score]],
    models: Mapping[str, Model],
    selection: Selection,
    options: Mapping[str, Any],
    *,
    notes: tuple[str, ...] = (),
    has_rubrics: bool = False,
) -> RunRequest:
    """Returns the request that grades each case on each seed. A case is named for its place in the file."""
    seeds = range(selection.first_seed, selection.first_seed + (selection.seeds or 1))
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
    model: Model, question: str, read: Callable[[str], bool | None], spending: Spending, log: Log
) -> bool:
    """Returns a model's yes or no to a question. It asks again while `read` gives None for the reply."""

    @retry(
        stop=stop_after_attempt(GRADING_TRIES),
        retry=retry_if_result(lambda grade: grade is None),
        retry_error_callback=lambda _: None,
    )
    async def request_grade() -> bool | None:
        async with model.conversation("", spending) as conversation:
            conversation.add(question)
            reply = (await conversation.turn()).text
        log(f"grade: {reply}")
        return read(reply)

    grade = await request_grade()
    if grade is None:
        raise Inconclusive(f"{model.name} gave no readable grade in {GRADING_TRIES} tries")
    return grade
