"""HealthBench: one reply, which a model grades against each criterion of a rubric."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, Self

from pydantic import AliasChoices, Field, model_validator

from opseval.agents.providers import Model
from opseval.agents.providers.base import Spending
from opseval.benchmarks.graded import Log, graded_request, judge
from opseval.benchmarks.inputs import Lenient, read_cases, wording
from opseval.core.results import Score
from opseval.runs.requests import Selection
from opseval.runs.run import RunRequest

NAME = "healthbench"
SHOWN_TAGS = ("theme:", "axis:")


class ChatMessage(Lenient):
    """One message of an example's conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


class RubricCriterion(Lenient):
    """One thing that a reply is graded on. Its points are negative if meeting it is bad."""

    criterion: str = Field(min_length=1)
    points: float = Field(ge=-1000, le=1000)
    tags: tuple[str, ...] = ()


class Example(Lenient):
    """A conversation to reply to, and the rubric for the reply."""

    prompt: tuple[ChatMessage, ...] = Field(
        min_length=1, validation_alias=AliasChoices("prompt", "conversation")
    )
    rubrics: tuple[RubricCriterion, ...] = Field(validation_alias=AliasChoices("rubrics", "rubric_items"))
    example_tags: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if all(each.points <= 0 for each in self.rubrics):
            raise ValueError("no criterion has positive points, so it has no score")
        return self


def run_request(
    path: Path, limit: int | None, selection: Selection, models: Mapping[str, Model]
) -> RunRequest:
    examples = read_cases(path, Example.model_validate)[:limit]
    return graded_request(NAME, examples, partial(_grade, models), models, selection, {}, has_rubrics=True)


def share(graded: Sequence[tuple[RubricCriterion, bool]]) -> float | None:
    """Returns the points of the criteria that are met, over the positive points. It may be negative."""
    possible = sum(each.points for each, _ in graded if each.points > 0)
    return sum(each.points for each, is_met in graded if is_met) / possible if possible else None


async def _grade(models: Mapping[str, Model], example: Example, spending: Spending, log: Log) -> Score:
    system = "\n\n".join(each.content for each in example.prompt if each.role == "system")
    async with models["responder"].conversation(system, spending) as responder:
        for each in example.prompt:
            if each.role != "system":
                responder.add(each.content, each.role)
        reply = (await responder.turn()).text
    log(f"assistant: {reply}")
    conversation = "\n\n".join(
        [*(f"{each.role}: {each.content}" for each in example.prompt), f"assistant: {reply}"]
    )
    graded = []
    for criterion in example.rubrics:
        log(f"criterion, {criterion.points:g} points: {criterion.criterion}")
        question = wording(NAME)["grader"].format(conversation=conversation, **dict(criterion))
        graded.append((criterion, await judge(models["grader"], question, _is_met, spending, log)))
    marks: dict[str, float | None] = dict.fromkeys(example.example_tags, share(graded))
    for tag in {tag for each in example.rubrics for tag in each.tags}:
        marks[tag] = share([pair for pair in graded if tag in pair[0].tags])
    shown = {
        tag: each for tag, each in sorted(marks.items()) if each is not None and tag.startswith(SHOWN_TAGS)
    }
    return Score(verdict="pass", score=share(graded), marks=shown)


def _is_met(reply: str) -> bool | None:
    """Returns the grade in a reply's JSON, or None if it has none."""
    with suppress(ValueError, KeyError, RecursionError):
        met = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])["criteria_met"]
        if isinstance(met, bool):
            return met
    return None
