"""Asks a scenario's judges about what its rules left unjudged, and adds their answers to the history."""

import asyncio
import json
import re
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from opseval.agents import model_named
from opseval.agents.providers.base import ContextFull, Spending, Unavailable
from opseval.core.errors import Inconclusive
from opseval.core.events import Committed, Judged, Shown
from opseval.core.models import digest
from opseval.core.secrets import without_own_secrets
from opseval.core.templates import render
from opseval.engine.plan import PlannedTrial
from opseval.engine.trial_context import TrialContext
from opseval.proxy.model.access import ModelAccess
from opseval.proxy.model.parts import comparable
from opseval.proxy.model.recording import Recording
from opseval.scoring.check import NotJudged
from opseval.scoring.judges import Judge
from opseval.scoring.score import left_unjudged

MAX_PROSE_CHARACTERS = 100_000
MAX_FACT_CHARACTERS = 20_000
MAX_REASON_CHARACTERS = 300


class _Verdict(BaseModel):
    """What a judge must reply."""

    answer: bool
    quote: str | None = None
    reason: str | None = None


async def ask_judges(planned: PlannedTrial, trial: TrialContext, model: ModelAccess | None) -> None:
    """Raises Inconclusive if a judge gives no verdict. With nothing left unjudged, none is asked."""
    scenario = planned.scenario
    judges = scenario.judges(planned.case)
    if not judges:
        return
    record = scenario.record_of(planned.case, trial.key, trial.recorder.history)
    prose = await asyncio.to_thread(left_unjudged, record, scenario.checks)
    read = digest([comparable(each.text) for each in prose])
    for judge in judges if prose else ():
        if model and model.recording:
            trial.recorder.add_again(_recorded(judge, read, model.recording))
            continue
        verdict = await _verdict(judge, _material(scenario.instruction, trial, prose, judge))
        trial.recorder.add(
            Judged,
            check=judge.name,
            model=judge.model,
            read=read,
            holds=verdict.answer,
            quote=verdict.quote or "",
            reason=(verdict.reason or "")[:MAX_REASON_CHARACTERS],
        )


def _recorded(judge: Judge, read: str, recording: Recording) -> Judged:
    for each in recording.history:
        if isinstance(each, Judged) and (each.check, each.read) == (judge.name, read):
            return each
    raise Inconclusive(
        f"the judge {judge.name} has not read what the agent now wrote; replay with --model-url"
    )


def _material(instruction: str, trial: TrialContext, prose: Sequence[NotJudged], judge: Judge) -> str:
    """Returns the facts and the prose as JSON, in which the agent's words stay data."""
    if sum(len(each.text) for each in prose) > MAX_PROSE_CHARACTERS:
        raise Inconclusive(
            f"the judge {judge.name} reads at most {MAX_PROSE_CHARACTERS:,} characters of prose"
        )
    history = trial.recorder.history
    told = (ruling.summary for each in history if isinstance(each, Shown) for ruling in each.determinations)
    material = {
        "job": instruction,
        "true_of_each_item": [
            each.model_dump_json(exclude_defaults=True)[:MAX_FACT_CHARACTERS] for each in trial.key.items
        ],
        "the_agent_was_told": list(dict.fromkeys(told)),
        "the_agent_did": [each.change.summary for each in history if isinstance(each, Committed)],
        "the_agent_wrote": [{"place": each.place, "text": without_own_secrets(each.text)} for each in prose],
    }
    return json.dumps(material, ensure_ascii=False, indent=1)


async def _verdict(judge: Judge, material: str) -> _Verdict:
    model = model_named(judge.model, f"the `model` of the check {judge.name}")
    try:
        async with model.conversation(
            render("engine/judge.md", question=judge.question), Spending()
        ) as conversation:
            conversation.add(material)
            turn = await conversation.turn()
    except (Unavailable, ContextFull) as cause:
        raise Inconclusive(f"the judge {judge.name} failed: {cause}") from None
    found = re.search(r"\{.*\}", turn.text, re.DOTALL)  # which a model may put in a fence
    try:
        return _Verdict.model_validate_json(found[0] if found and turn.ending == "whole" else "")
    except ValidationError:
        raise Inconclusive(f"the judge {judge.name} gave no verdict, and said {turn.text[:100]!r}") from None
